// Correct a picture's marks. Each is a box of x1, y1, x2, y2 in fractions of the picture.
"use strict";

{
  const form = document.getElementById("correct");
  const [frame, sheet, image, canvas] = [".window", ".marking", "img", "svg"].map((each) => form.querySelector(each));
  const [slider, moving, undo, zoomIn, zoomOut] = ["size", "moving", "undo", "zoom-in", "zoom-out"].map((id) => document.getElementById(id));
  const isFlock = form.dataset.species === "chicken";
  const [SLIP_PIXELS, LEAST_SIDE, MOST_ZOOM] = [8, 0.002, 8];
  const sizeKey = `bird size of ${form.dataset.camera}`;
  const earlier = [];
  let marks = JSON.parse(form.marks.value).map((box) => ({ box }));
  let zoom = 1;
  let press = null;
  let unsaved = false;

  const clamp = (share) => Math.min(1, Math.max(0, share));
  const middle = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
  const aspect = () => image.naturalWidth / image.naturalHeight;
  const around = ([x, y], width) => [x - width / 2, y - (width * aspect()) / 2, x + width / 2, y + (width * aspect()) / 2];
  const span = ([x1, y1], [x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  const inside = (box) => box.map((edge) => Number(clamp(edge).toFixed(5)));
  const hasArea = ([x1, y1, x2, y2]) => x2 - x1 > LEAST_SIDE && y2 - y1 > LEAST_SIDE;

  // The side of a square as large as the median mark, as a share of the picture's width.
  function usualWidth() {
    const widths = marks.map(({ box: [x1, y1, x2, y2] }) => Math.sqrt(((x2 - x1) * (y2 - y1)) / aspect()));
    return widths.sort((a, b) => a - b)[widths.length >> 1] ?? (isFlock ? 0.05 : 0.15);
  }

  function shape({ box, added }) {
    const [x, y, x2, y2] = box;
    const [cx, cy] = middle(box);
    const element = document.createElementNS(canvas.namespaceURI, isFlock ? "ellipse" : "rect");
    const place = isFlock ? { cx, cy, rx: cx - x, ry: cy - y } : { x, y, width: x2 - x, height: y2 - y };
    for (const attribute of Object.entries(place)) element.setAttribute(...attribute);
    element.classList.toggle("added", Boolean(added));
    return element;
  }

  function draw(draft) {
    canvas.replaceChildren(...marks.map(shape), ...(draft ? [shape({ box: draft, added: true })] : []));
    document.getElementById("marked").textContent = marks.length;
    form.marks.value = JSON.stringify(marks.map(({ box }) => inside(box)));
    undo.disabled = !earlier.length;
  }

  function change(changed) {
    earlier.push(marks);
    [marks, unsaved] = [changed, true];
    draw();
  }

  function resizeBirds() {
    marks = marks.map((mark) => ({ ...mark, box: around(middle(mark.box), Math.exp(slider.value)) }));
    draw();
  }

  function place(event) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [clamp((event.clientX - left) / width), clamp((event.clientY - top) / height)];
  }

  // Only a mark's inner part counts, so that an animal beside it can be tapped.
  function markAt([x, y]) {
    const distance = ({ box }) => {
      const [cx, cy] = middle(box);
      return Math.hypot((x - cx) / (box[2] - cx), (y - cy) / (box[3] - cy));
    };
    return marks.filter((mark) => distance(mark) < 0.9).sort((a, b) => distance(a) - distance(b))[0];
  }

  function tap(point) {
    const hit = markAt(point);
    if (hit) return change(marks.filter((mark) => mark !== hit));
    change([...marks, { box: around(point, slider ? Math.exp(slider.value) : usualWidth()), added: true }]);
  }

  function setZoom(wanted) {
    const centre = [(frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth, (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight];
    zoom = wanted;
    const tallest = parseFloat(getComputedStyle(frame).maxHeight);
    sheet.style.width = `${Math.floor(zoom * Math.min(frame.offsetWidth, tallest * aspect()))}px`;
    frame.scrollTo(centre[0] * frame.scrollWidth - frame.clientWidth / 2, centre[1] * frame.scrollHeight - frame.clientHeight / 2);
    [zoomOut.disabled, zoomIn.disabled] = [zoom === 1, zoom === MOST_ZOOM];
    if (!moving) return;
    moving.parentElement.hidden = zoom === 1;
    moving.checked &&= zoom > 1;
    canvas.classList.toggle("boxing", !moving.checked);
  }

  canvas.addEventListener("pointerdown", (event) => {
    // A second finger makes it a pinch.
    press = event.isPrimary && !event.button ? { event, start: place(event), scroll: [frame.scrollLeft, frame.scrollTop] } : null;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!press) return;
    const [dx, dy] = [event.clientX - press.event.clientX, event.clientY - press.event.clientY];
    press.isDrag ||= Math.hypot(dx, dy) > SLIP_PIXELS;
    if (!press.isDrag) return;
    if (canvas.classList.contains("boxing")) draw((press.box = span(press.start, place(event))));
    else if (event.pointerType === "mouse") frame.scrollTo(press.scroll[0] - dx, press.scroll[1] - dy);
  });
  canvas.addEventListener("pointerup", () => {
    if (press && !press.isDrag) tap(press.start);
    else if (press?.box && hasArea(press.box)) change([...marks, { box: press.box, added: true }]);
  });
  canvas.addEventListener("lostpointercapture", () => {
    press = null;
    draw();
  });
  undo.addEventListener("click", () => {
    marks = earlier.pop();
    slider ? resizeBirds() : draw();
  });
  document.getElementById("clear").addEventListener("click", () => change([]));
  zoomIn.addEventListener("click", () => setZoom(zoom * 2));
  zoomOut.addEventListener("click", () => setZoom(zoom / 2));
  moving?.addEventListener("change", () => setZoom(zoom));
  slider?.addEventListener("input", () => {
    sessionStorage.setItem(sizeKey, slider.value);
    unsaved = true;
    resizeBirds();
  });
  // page.js sends the form, and leaves it busy until it has gone on to the next page or has failed.
  addEventListener("beforeunload", (event) => unsaved && !form.busy && event.preventDefault());

  image.decode().then(() => {
    // A model that misses the birds misjudges their size too, so a size that was set is kept.
    const kept = slider && !form.revision.value && sessionStorage.getItem(sizeKey);
    if (slider) slider.value = kept || Math.log(usualWidth());
    if (kept) resizeBirds();
    addEventListener("resize", () => setZoom(zoom));
    setZoom(1);
    draw();
  });
}
