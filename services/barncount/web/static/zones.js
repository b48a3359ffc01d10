// Draw a camera's zones. Their corners are fractions of the picture.
"use strict";

{
  const form = document.getElementById("zones");
  const canvas = form.querySelector("svg");
  const blank = () => ({ pen: form.querySelector("template").content.querySelector("select").value, zone: [], floor: "" });
  const { views } = JSON.parse(form.views.value);
  if (!views.length) views.push(blank());
  let current = views[0];
  let dragged = null;

  function shape(parent, name, attributes) {
    const element = parent.appendChild(document.createElementNS(canvas.namespaceURI, name));
    for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
    return element;
  }

  function draw() {
    canvas.replaceChildren();
    const stretched = shape(canvas, "svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
    for (const view of views) {
      const points = view.zone.map(({ x, y }) => `${x},${y}`).join(" ");
      shape(stretched, "polygon", { points, class: view === current ? "current" : "" });
    }
    for (const corner of current.zone) {
      shape(canvas, "circle", { cx: `${100 * corner.x}%`, cy: `${100 * corner.y}%`, r: 9 }).corner = corner;
    }
    form.views.value = JSON.stringify({ views });
  }

  function list() {
    const rows = views.map((view) => {
      const row = form.querySelector("template").content.firstElementChild.cloneNode(true);
      const [choice, pen, floor, remove] = row.querySelectorAll("input, select, button");
      Object.assign(choice, { checked: view === current, hidden: views.length < 2 });
      [pen.value, floor.value, remove.hidden] = [view.pen, view.floor, views.length < 2];
      row.addEventListener("input", () => {
        Object.assign(view, { pen: pen.value, floor: floor.value.trim() });
        [current, choice.checked] = [view, true];
        draw();
      });
      remove.addEventListener("click", () => {
        views.splice(views.indexOf(view), 1);
        current = views[0];
        list();
      });
      return row;
    });
    document.getElementById("views").replaceChildren(...rows);
    draw();
  }

  function place(event) {
    const box = canvas.getBoundingClientRect();
    // Near an edge is on it, which no finger could hit.
    const snap = (share) => (share < 0.015 ? 0 : share > 0.985 ? 1 : Number(share.toFixed(4)));
    return { x: snap((event.clientX - box.left) / box.width), y: snap((event.clientY - box.top) / box.height) };
  }

  canvas.addEventListener("pointerdown", (event) => {
    dragged = event.target.corner;
    if (!dragged) current.zone.push((dragged = place(event)));
    canvas.setPointerCapture(event.pointerId);
    draw();
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!dragged) return;
    Object.assign(dragged, place(event));
    draw();
  });
  canvas.addEventListener("lostpointercapture", () => (dragged = null));
  document.getElementById("undo").addEventListener("click", () => {
    current.zone.pop();
    draw();
  });
  document.getElementById("another").addEventListener("click", () => {
    views.push((current = blank()));
    list();
  });
  list();
}
