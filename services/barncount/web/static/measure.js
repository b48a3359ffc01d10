// Tap the four corners of a rectangle on the floor. They are fractions of the picture.
"use strict";

{
  const form = document.getElementById("measure");
  const canvas = form.querySelector("svg");
  const corners = (form.corners.value.match(/[^,]+,[^,]+/g) ?? []).map((pair) => pair.split(",").map(Number));
  let dragged = null;

  function shape(parent, name, attributes) {
    const element = parent.appendChild(document.createElementNS(canvas.namespaceURI, name));
    for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
    return element;
  }

  const outline = shape(shape(canvas, "svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }), "polygon", {});
  // They are moved and never replaced, as a finger's drag ends with the element that it began on.
  const rings = [0, 1, 2, 3].map((index) => {
    const ring = shape(canvas, "svg", { overflow: "visible" });
    shape(ring, "circle", { r: 8 });
    const grip = shape(ring, "circle", { r: 22, class: "grip" });
    grip.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    grip.addEventListener("pointerdown", (event) => {
      dragged = index;
      grip.setPointerCapture(event.pointerId);
    });
    grip.addEventListener("lostpointercapture", () => (dragged = null));
    return ring;
  });

  function draw() {
    // In order around their middle, in whatever order they were tapped.
    const [x, y] = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
    const angle = (corner) => Math.atan2(corner[1] - y, corner[0] - x);
    const around = [...corners].sort((a, b) => angle(a) - angle(b));
    outline.setAttribute("points", around.join(" "));
    form.corners.value = around.join(",");
    rings.forEach((ring, index) => {
      ring.setAttribute("display", corners[index] ? "inline" : "none");
      corners[index]?.forEach((share, axis) => ring.setAttribute("xy"[axis], `${100 * share}%`));
    });
  }

  function place(event) {
    const box = canvas.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    return shares.map((share) => Number(Math.min(1, Math.max(0, share)).toFixed(4)));
  }

  // A click, so that a swipe over the picture scrolls the page and adds no corner.
  canvas.addEventListener("click", (event) => {
    if (corners.length < 4 && !event.target.matches(".grip")) corners.push(place(event));
    draw();
  });
  canvas.addEventListener("pointermove", (event) => {
    if (dragged === null) return;
    corners[dragged] = place(event);
    draw();
  });
  document.getElementById("again").addEventListener("click", () => {
    corners.length = 0;
    draw();
  });
  draw();
}
