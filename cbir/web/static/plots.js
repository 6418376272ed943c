// Draws the Plotly figures that the server put in `data-figure`, in the page's own colours.
let library;

function loadPlotly() {
  library ??= new Promise((onload, onerror) => {
    const src = new URL("../plotly.js", import.meta.url);
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
  return library;
}

export async function drawPlots(page, redraw = false) {
  const plots = page.querySelectorAll(redraw ? "[data-figure]" : "[data-figure]:empty");
  if (plots.length) await loadPlotly();
  for (const plot of plots) {
    if (!plot.isConnected) continue;
    const { data, layout } = JSON.parse(plot.dataset.figure);
    const { color, fontFamily, borderTopColor: lines } = getComputedStyle(plot);
    const axis = { gridcolor: lines, linecolor: lines, zerolinecolor: lines, automargin: true };
    layout.template = {
      layout: {
        paper_bgcolor: "transparent",
        plot_bgcolor: "transparent",
        font: { color, family: fontFamily, size: 12 },
        xaxis: axis,
        yaxis: axis,
      },
    };
    Object.assign(layout, { height: plot.clientHeight, margin: { l: 8, r: 8, t: 8, b: 8 }, dragmode: false });
    Plotly.react(plot, data, layout, { displayModeBar: false, responsive: true });
  }
}
