// Works the first comparison on the page, and adds what it sees to the page for page.rs to read.
window.addEventListener("load", () => {
  const lines = [];
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const section = document.querySelector("section");
  const [pane, wipe] = [section.querySelector(".pane"), section.querySelector(".slider .pane")];
  const boxes = () => all("img", section).map((image) => image.getBoundingClientRect());
  const click = (text) => all("button", section).find((button) => button.textContent === text).click();
  const slide = (selector, value) => {
    Object.assign(section.querySelector(selector), { value }).dispatchEvent(new Event("input"));
  };
  const point = (type, right) => {
    const { left, top, width, height } = pane.getBoundingClientRect();
    const place = { clientX: left + width / 2 + right, clientY: top + height / 2 };
    pane.dispatchEvent(new PointerEvent(type, { pointerId: 1, ...place }));
  };

  lines.push(`title: ${document.title}`);
  const names = all("header p, section:has(.views) h2, th").map((node) => node.textContent);
  lines.push(`names: ${names.join(" | ")}`);
  lines.push(`pictures: ${all("img").map((image) => (image.naturalWidth === 40 ? image.alt : "broken")).join(" ")}`);

  const canvas = document.createElement("canvas").getContext("2d");
  canvas.drawImage(section.querySelector(".difference img"), 0, 0);
  const heat = (x, y) => canvas.getImageData(x, y, 1, 1).data.slice(0, 3).reduce((sum, channel) => sum + channel);
  const order = (low, high) => (low + 100 < high ? "<" : "is like");
  lines.push(`heat: none ${order(heat(0, 0), heat(3, 2))} one level ${order(heat(3, 2), heat(30, 10))} 155 levels`);

  click("100%");
  lines.push(`widths at 100%: ${boxes().map((box) => box.width).join(" ")}`);
  slide(".zoom", 3);
  lines.push(`widths at 800%: ${boxes().map((box) => box.width).join(" ")}`);

  const before = boxes();
  point("pointerdown", 0);
  point("pointermove", 16);
  point("lostpointercapture", 16);
  lines.push(`dragged by: ${boxes().map((box, index) => Math.round(box.left - before[index].left)).join(" ")}`);

  click("First difference");
  point("pointermove", 0);
  lines.push(`in the middle at the first difference: ${section.querySelector(".values").value}`);

  click("Fit");
  all("img", wipe).forEach((image) => (image.style.pointerEvents = "auto"));
  wipe.scrollIntoView();
  for (const percent of [20, 80]) {
    slide(".split", percent);
    const { left, top, width, height } = wipe.getBoundingClientRect();
    const shown = [0.1, 0.5, 0.9].map((part) => document.elementFromPoint(left + part * width, top + height / 2).alt);
    lines.push(`with the divider at ${percent}%: ${shown.join(" ")}`);
  }
  document.body.append(Object.assign(document.createElement("pre"), { textContent: lines.join("\n") }));
});
