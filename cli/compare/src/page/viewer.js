"use strict";

// The zoom is a power of two: the screen pixels for each pixel of the picture.
const MOST_ZOOM = 6;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Calls `move` for each movement of a pointer that was pressed on `target`, with the event before it.
function onDrag(target, move) {
  target.addEventListener("pointerdown", (previous) => {
    previous.stopPropagation();
    target.setPointerCapture(previous.pointerId);
    target.onpointermove = (event) => {
      move(event, previous);
      previous = event;
    };
  });
  target.addEventListener("lostpointercapture", () => (target.onpointermove = null));
}

// A pane with the expected picture to the left of a divider and the actual one to its right.
function wipeFigure(expected, actual) {
  const slider = element("input", { type: "range", className: "split", step: "any", ariaLabel: "divider" });
  const divider = element("div", { className: "divider" });
  const right = element("div", { className: "wipe" }, actual.cloneNode());
  const pane = element("div", { className: "pane" }, expected.cloneNode(), right, divider);
  const split = (percent) => {
    slider.value = percent;
    pane.style.setProperty("--split", `${slider.value}%`);
  };
  slider.addEventListener("input", () => split(slider.value));
  onDrag(divider, (event) => split((100 * (event.clientX - pane.getBoundingClientRect().left)) / pane.clientWidth));
  split(50);
  return element("figure", { className: "slider" }, element("figcaption", {}, "expected", slider, "actual"), pane);
}

const probe = element("canvas", { width: 1, height: 1 }).getContext("2d", { willReadFrequently: true });

// A pixel's red, green, blue and alpha, as text.
function pixelValues(image, x, y) {
  probe.clearRect(0, 0, 1, 1);
  probe.drawImage(image, x, y, 1, 1, 0, 0, 1, 1);
  return `${image.alt} ${probe.getImageData(0, 0, 1, 1).data.join(" ")}`;
}

// Makes all panes of one comparison show the same place at the same zoom.
function animate(views) {
  const pictures = [...views.querySelectorAll(".expected img, .actual img")];
  if (pictures.length === 2) views.querySelector(".actual").after(wipeFigure(...pictures));
  views.classList.add("live");
  const panes = [...views.querySelectorAll(".pane")];
  const size = ["naturalWidth", "naturalHeight"].map((side) => Math.max(...pictures.map((image) => image[side])));
  const room = () => [panes[0].clientWidth, panes[0].clientHeight];
  const fittingZoom = () => Math.min(MOST_ZOOM, ...room().map((length, axis) => Math.log2(length / size[axis])));

  const zoomer = element("input", { type: "range", className: "zoom", max: MOST_ZOOM, step: "any" });
  const scaleText = element("output", { className: "scale" });
  const values = element("output", { className: "values" }, "Drag to move. Double-click, or Ctrl and the wheel, to zoom.");

  // The zoom, and the point of the picture that is in the middle of each pane.
  let zoom, centre;
  const origin = () => room().map((length, axis) => Math.round(length / 2 - centre[axis] * 2 ** zoom));
  function show(newZoom, newCentre) {
    zoomer.min = Math.min(fittingZoom(), 0);
    zoomer.value = zoom = clamp(newZoom, zoomer.min, MOST_ZOOM);
    centre = newCentre.map((position, axis) => clamp(position, 0, size[axis]));
    scaleText.value = `${Math.round(100 * 2 ** zoom)}%`;
    const [left, top] = origin();
    for (const image of views.querySelectorAll("img")) {
      // Dropping pixels would drop the differences that they hold, so a smaller picture is smoothed.
      const imageRendering = zoom < 0 ? "auto" : "pixelated";
      const width = `${image.naturalWidth * 2 ** zoom}px`;
      Object.assign(image.style, { left: `${left}px`, top: `${top}px`, width, imageRendering });
    }
  }
  const fit = () => show(fittingZoom(), size.map((length) => length / 2));

  function pointUnder(event, pane) {
    const { left, top } = pane.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top].map((offset, axis) => (offset - origin()[axis]) / 2 ** zoom);
  }
  function zoomAround(point, steps) {
    const newZoom = clamp(zoom + steps, zoomer.min, MOST_ZOOM);
    show(newZoom, point.map((fixed, axis) => fixed + (centre[axis] - fixed) * 2 ** (zoom - newZoom)));
  }

  for (const pane of panes) {
    onDrag(pane, (event, previous) => {
      const moved = [event.clientX - previous.clientX, event.clientY - previous.clientY];
      show(zoom, centre.map((position, axis) => position - moved[axis] / 2 ** zoom));
    });
    pane.addEventListener("dblclick", (event) => zoomAround(pointUnder(event, pane), event.shiftKey ? -1 : 1));
    pane.addEventListener("wheel", (event) => {
      // The wheel alone scrolls the page.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoomAround(pointUnder(event, pane), clamp(-event.deltaY / 100, -0.5, 0.5));
    });
    pane.addEventListener("pointermove", (event) => {
      const [x, y] = pointUnder(event, pane).map(Math.floor);
      const hit = pictures.filter((image) => x >= 0 && y >= 0 && x < image.naturalWidth && y < image.naturalHeight);
      if (hit.length) values.value = [`(${x}, ${y})`, ...hit.map((image) => pixelValues(image, x, y))].join("   ");
    });
  }
  zoomer.addEventListener("input", () => show(zoomer.valueAsNumber, centre));
  window.addEventListener("resize", () => show(zoom, centre));

  const button = (text, onclick) => element("button", { type: "button", onclick }, text);
  const buttons = [button("Fit", fit), button("100%", () => show(0, centre))];
  if (views.dataset.first) {
    const first = views.dataset.first.split(" ").map((position) => Number(position) + 0.5);
    buttons.push(button("First difference", () => show(4, first)));
  }
  views.before(element("div", { className: "controls" }, element("label", {}, "Zoom", zoomer), scaleText, ...buttons, values));
  fit();
}

window.addEventListener("load", () => document.querySelectorAll(".views").forEach(animate));
