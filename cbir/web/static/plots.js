// Draws the Plotly figures that the server put in `data-figure`. The library is large, so it waits for the first.
let library;

export async function drawPlots(page) {
  const undrawn = () => page.querySelectorAll("[data-figure]:empty");
  if (!undrawn().length) return;
  await (library ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: "lab/plotly.js", onload, onerror }));
  }));
  for (const plot of undrawn()) {
    const { data, layout } = JSON.parse(plot.dataset.figure);
    Object.assign(layout, { height: plot.clientHeight, dragmode: false });
    Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
  }
}
