// Draw a camera's zones. Their corners are [x, y], as fractions of the picture.
"use strict";

{
  // In pixels: how near a finger must be to take a corner, and how far it may slip in a tap.
  const REACH = 28;
  const SLIP = 8;

  const form = document.getElementById("zones");
  const surface = document.getElementById("surface");
  const canvas = surface.querySelector("svg");
  const template = form.querySelector("template").content.firstElementChild;
  const penOf = (view) => view.place.split("/")[0];
  const edges = (corners) => corners.map((corner, index) => [corner, corners[(index + 1) % corners.length]]);

  let views = JSON.parse(form.views.value);
  if (!views.length) views.push(newView());
  let current = views.find((view) => !view.corners.length) ?? views[0];
  let chosen = null; // The corner that was last touched.
  let newest = null; // The corner that was last added. The next one follows it.
  let press = null;
  const history = [];

  function newView() {
    const places = [...template.querySelector("select").options].map((option) => ({ place: option.value, corners: [], area: "" }));
    return places.find((each) => !views.some((view) => penOf(view) === penOf(each))) ?? places[0];
  }

  function remember() {
    history.push([JSON.stringify(views), views.indexOf(current), current.corners.indexOf(newest)]);
  }

  function shape(parent, name, attributes) {
    const element = parent.appendChild(document.createElementNS(canvas.namespaceURI, name));
    for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
    return element;
  }

  const area = ({ corners }) => Math.abs(edges(corners).reduce((sum, [a, b]) => sum + a[0] * b[1] - a[1] * b[0], 0)) / 2;
  const left = ({ corners }) => Math.min(...corners.map(([x]) => x));
  const top = (view) => Math.min(...view.corners.filter(([x]) => x === left(view)).map(([, y]) => y));
  const holds = ({ corners }, [x, y]) =>
    edges(corners).filter(([a, b]) => a[1] > y !== b[1] > y && x < a[0] + ((b[0] - a[0]) * (y - a[1])) / (b[1] - a[1])).length % 2;
  const GRID = Array.from({ length: 3600 }, (_, n) => [((n % 60) + 0.37) / 60, (Math.floor(n / 60) + 0.61) / 60]);

  // Each pair has first the zone that gets the animals, by the rule in vision/zones.py.
  function overlaps() {
    const ranked = views.filter((view) => view.corners.length > 2);
    ranked.sort((a, b) => Math.round(1e9 * (area(a) - area(b))) || left(a) - left(b) || top(a) - top(b));
    return ranked.flatMap((taker, index) => {
      const inside = GRID.filter((point) => holds(taker, point));
      const shares = (loser) => inside.filter((point) => holds(loser, point)).length > inside.length / 100;
      return ranked.slice(index + 1).filter(shares).map((loser) => [taker, loser]);
    });
  }

  function draw() {
    const pairs = overlaps();
    const at = ([x, y]) => [`${100 * x}%`, `${100 * y}%`];
    canvas.replaceChildren();
    const stretched = shape(canvas, "svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
    for (const view of views) shape(stretched, "polygon", { points: view.corners.join(" "), class: view === current ? "current" : "" });
    for (const [index, [taker, loser]] of pairs.entries()) {
      shape(shape(stretched, "clipPath", { id: `clip-${index}` }), "polygon", { points: taker.corners.join(" ") });
      shape(stretched, "polygon", { points: loser.corners.join(" "), class: "overlap", "clip-path": `url(#clip-${index})` });
    }
    for (const view of views.filter(({ corners }) => corners.length > 2)) {
      const [x, y] = at([0, 1].map((axis) => view.corners.reduce((sum, corner) => sum + corner[axis], 0) / view.corners.length));
      shape(canvas, "text", { x, y }).textContent = penOf(view);
    }
    for (const corner of current.corners) {
      const [cx, cy] = at(corner);
      shape(canvas, "circle", { cx, cy, r: 8, class: corner === chosen ? "chosen" : "" });
    }
    const remarks = [
      ...pairs.map(([a, b]) => `${penOf(a)} and ${penOf(b)} overlap, where it is red. An animal there counts only in ${penOf(a)}.`),
      ...views.filter((view) => views.length > 1 && !view.corners.length).map((view) => `${penOf(view)} is not counted until it has corners.`),
    ];
    const line = (textContent) => Object.assign(document.createElement("p"), { className: "alert seen", textContent });
    document.getElementById("remarks").replaceChildren(...remarks.map(line));
    document.getElementById("undo").disabled = !history.length;
    document.getElementById("remove-corner").disabled = !current.corners.includes(chosen);
    form.views.value = JSON.stringify(views);
  }

  function row(view) {
    const element = template.cloneNode(true);
    const [choice, remove, place, floorArea] = element.querySelectorAll("input, select, button");
    choice.checked = view === current;
    choice.parentElement.hidden = remove.hidden = views.length < 2;
    [place.value, floorArea.value] = [view.place, view.area];
    element.addEventListener("input", ({ target }) => {
      if (target === place) remember();
      Object.assign(view, { place: place.value, area: floorArea.value });
      [current, choice.checked] = [view, true];
      draw();
      if (target === choice) surface.scrollIntoView({ block: "nearest" });
    });
    remove.addEventListener("click", () => {
      remember();
      views = views.filter((each) => each !== view);
      current = views[0];
      list();
    });
    return element;
  }

  function list() {
    document.getElementById("views").replaceChildren(...views.map(row));
    draw();
  }

  function pointOf({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  }

  function distance(a, b) {
    const box = canvas.getBoundingClientRect();
    return Math.hypot((a[0] - b[0]) * box.width, (a[1] - b[1]) * box.height);
  }

  function nearest(corners, point, reach) {
    return corners.filter((corner) => distance(corner, point) <= reach).sort((a, b) => distance(a, point) - distance(b, point))[0];
  }

  // No finger could hit the picture's edge, or a neighbour's corner.
  function snapped(point) {
    const neighbour = nearest(views.flatMap((view) => (view === current ? [] : view.corners)), point, REACH / 2);
    return neighbour ? [...neighbour] : point.map((share) => (share < 0.015 ? 0 : share > 0.985 ? 1 : Number(share.toFixed(4))));
  }

  // While an outline is being tapped, corners keep that order. Later ones go into the nearest side.
  function addCorner(corner) {
    const { corners } = current;
    const detours = edges(corners).map(([a, b]) => distance(a, corner) + distance(corner, b) - distance(a, b));
    const isInTurn = corners.length < 3 || (corners.at(-1) === newest && Math.min(...detours) > SLIP / 2);
    remember();
    corners.splice(isInTurn ? corners.length : detours.indexOf(Math.min(...detours)) + 1, 0, corner);
    chosen = newest = corner;
  }

  surface.addEventListener("pointerdown", (event) => {
    const point = pointOf(event);
    // A second finger is zooming.
    press = event.isPrimary && !event.button && { point, corner: nearest(current.corners, point, event.pointerType === "mouse" ? REACH / 2 : REACH) };
    if (!press?.corner) return;
    [chosen, press.from] = [press.corner, [...press.corner]];
    surface.setPointerCapture(event.pointerId);
    draw();
  });
  // A finger on a corner drags it. Anywhere else it scrolls the page.
  surface.addEventListener("touchstart", (event) => press?.corner && event.preventDefault(), { passive: false });
  surface.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    if (!press || (!press.hasMoved && distance(point, press.point) < SLIP)) return;
    if (press.corner && !press.hasMoved) remember();
    press.hasMoved = true;
    if (!press.corner) return;
    Object.assign(press.corner, snapped(press.from.map((share, axis) => share + point[axis] - press.point[axis])));
    newest = null;
    draw();
  });
  surface.addEventListener("pointerup", () => {
    if (press && !press.corner && !press.hasMoved) addCorner(snapped(press.point));
    press = null;
    draw();
  });
  surface.addEventListener("pointercancel", () => (press = null));

  document.getElementById("undo").addEventListener("click", () => {
    const [saved, view, corner] = history.pop();
    views = JSON.parse(saved);
    current = views[view];
    chosen = newest = current.corners[corner];
    list();
  });
  document.getElementById("remove-corner").addEventListener("click", () => {
    remember();
    current.corners.splice(current.corners.indexOf(chosen), 1);
    if (chosen === newest) newest = current.corners.at(-1);
    draw();
  });
  document.getElementById("another").addEventListener("click", () => {
    remember();
    views.push((current = newView()));
    list();
    surface.scrollIntoView({ block: "nearest" });
  });
  list();
}
