// Dragging over the query fills in the crop form, and typing in the form moves the frame.
export function enableCropping(element) {
  const fields = () => [...element.querySelectorAll("input[name=crop]")];

  function drawFrame() {
    const [left, top, width, height] = fields().map((field) => `${field.value}%`);
    Object.assign(element.querySelector("#crop-area .frame").style, { left, top, width, height });
  }

  element.addEventListener("input", (event) => event.target.name === "crop" && drawFrame());

  element.addEventListener("pointerdown", (down) => {
    const area = down.target.closest("#crop-area");
    if (!area) return;
    down.preventDefault();
    const box = area.getBoundingClientRect();
    const percent = (offset, size) => Math.round(Math.min(Math.max((100 * offset) / size, 0), 100));
    const place = (event) => [percent(event.clientX - box.x, box.width), percent(event.clientY - box.y, box.height)];
    const [x0, y0] = place(down);
    area.setPointerCapture(down.pointerId);
    area.onlostpointercapture = () => (area.onpointermove = null);
    area.onpointermove = (move) => {
      const [x, y] = place(move);
      if (x === x0 || y === y0) return;
      const region = [Math.min(x, x0), Math.min(y, y0), Math.abs(x - x0), Math.abs(y - y0)];
      fields().forEach((field, position) => (field.value = region[position]));
      drawFrame();
    };
  });
}
