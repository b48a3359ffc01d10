// What every page does: parts that refresh, forms that keep their input, and sending files.
"use strict";

const LATE_MS = 8_000;
const GIVE_UP_MS = 90_000;

const wait = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function notice(text) {
  const line = Object.assign(document.createElement("p"), { className: "notice", textContent: text });
  line.setAttribute("role", "alert");
  return line;
}

// Resolves to the page that the server answers with, or rejects with what to tell the user.
async function ask(url, options) {
  let response, page;
  try {
    response = await fetch(url, options);
    page = parse(await response.text());
  } catch {
    throw new Error("No answer came. Check the connection, and try again.");
  }
  if (!response.ok) throw new Error(page.getElementById("problem")?.textContent ?? "That didn't work.");
  return { page, next: response.redirected ? response.url : null };
}

// What a link or a button does. Its position won't do, as rows come and go.
const purpose = (element) =>
  element.id || element.getAttribute("href") || `${element.form?.getAttribute("action")} ${element.textContent}`;

function replaceKeepingPlace(part, nodes) {
  const twin = (old) => [...part.querySelectorAll(old.localName)].find((each) => purpose(each) === purpose(old));
  const focused = part.contains(document.activeElement) && document.activeElement;
  const opened = [...part.querySelectorAll("details[open] > summary")];
  part.replaceChildren(...part.querySelectorAll(":scope > .refusal"), ...nodes);
  for (const summary of opened) twin(summary)?.parentElement.toggleAttribute("open", true);
  if (focused) (twin(focused) ?? Object.assign(part, { tabIndex: -1 })).focus({ preventScroll: true });
}

async function refresh(parts) {
  const { page, next } = await ask(location.href, { signal: AbortSignal.timeout(GIVE_UP_MS) });
  const fresh = parts.map((part) => page.getElementById(part.id));
  if (next || fresh.includes(null)) return location.reload();
  for (const [index, part] of parts.entries()) {
    const html = fresh[index].innerHTML;
    if (html === (part.shown ?? part.innerHTML)) continue;
    const replacement = document.importNode(fresh[index], true);
    // Pictures load first, or the page would jump.
    const pictures = [...replacement.querySelectorAll("img")].map((image) => image.decode());
    await Promise.race([Promise.allSettled(pictures), wait(LATE_MS / 2)]);
    if (part.querySelector("input:focus, select:focus, textarea:focus")) continue;
    replaceKeepingPlace(part, replacement.childNodes);
    part.shown = html;
  }
}

async function keepFresh(parts) {
  const banner = document.getElementById("offline");
  let shownAt = new Date();
  function warn() {
    banner.textContent = `barncount is not answering. This page is as it was at ${shownAt.toLocaleTimeString()}.`;
    banner.hidden = false;
  }
  for (;;) {
    await wait(1000 * parts[0].dataset.live);
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    // A server that hangs gives no error.
    const late = setTimeout(warn, LATE_MS);
    await refresh(parts).then(() => ([shownAt, banner.hidden] = [new Date(), true]), warn);
    clearTimeout(late);
  }
}

function refuse(form, text) {
  const line = notice(text);
  line.classList.add("refusal");
  // A form in a part that refreshes would take its message with it.
  const part = form.closest("[data-live]");
  if (part) part.prepend(line);
  else form.append(line);
  line.scrollIntoView({ block: "center" });
}

async function submit(event) {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.busy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.busy = true;
  for (const old of document.querySelectorAll(".refusal")) old.remove();
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const { next } = await ask(form.action, { method: "POST", body, signal: AbortSignal.timeout(GIVE_UP_MS) });
    // A message's link goes to a part of a page, which signing in must not lose.
    const part = location.pathname === "/sign-in" && /^#\w+$/.test(location.hash) ? location.hash : "";
    if (next === location.href.split("#")[0]) location.reload();
    else location.assign(next + part);
  } catch (error) {
    refuse(form, error.message);
  }
  form.busy = false;
}

// Posts the chosen files at each change of the form, and shows the answer's #result. A button in
// that result can belong to the form, to post the same files again and save them.
function sendFiles(form, place, meanwhile, post) {
  let files;
  let latest = 0;
  async function send(button) {
    const turn = ++latest;
    const fields = new FormData(form, button);
    place.textContent = button ? "Saving…" : meanwhile;
    const answer = await files
      .then((chosen) => post(fields, chosen))
      .then(({ page, next }) => (next ? location.assign(next) : page.getElementById("result")))
      .catch((error) => notice(error.message));
    if (turn !== latest || !answer) return;
    place.replaceChildren(answer);
    place.scrollIntoView({ behavior: "smooth", block: "nearest" });
  }
  form.addEventListener("change", ({ target }) => {
    if (target.files?.length) {
      // Copies, so that what is saved is what was shown, even if a file is edited meanwhile.
      files = Promise.all([...target.files].map(async (file) => new File([await file.arrayBuffer()], file.name)));
      target.value = "";
    }
    if (files) send();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopPropagation();
    if (files) send(event.submitter);
  });
  // On a slow link, a file may be chosen before this script has loaded.
  [...form.elements].find((input) => input.files?.length)?.dispatchEvent(new Event("change", { bubbles: true }));
}

function countPhotos(form) {
  sendFiles(form, document.getElementById("counted"), "Counting…", (fields, [photo]) =>
    ask(`/photo?${new URLSearchParams(fields)}`, { method: "POST", body: photo }),
  );
}

function previewSheets(form) {
  sendFiles(form, document.getElementById(form.dataset.preview), "Reading…", (body, files) => {
    body.delete("files");
    for (const file of files) body.append("files", file);
    return ask(form.action, { method: "POST", body });
  });
}

// The demo's link has the key after its #, which no server sees. Elsewhere, such a link could
// sign someone in to a stranger's farm.
function signInByLink(form) {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key || !["localhost", "127.0.0.1"].includes(location.hostname)) return;
  history.replaceState(null, "", location.pathname);
  form.key.value = key;
  form.requestSubmit();
}

function chooseOwnTimeZone(select) {
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if ([...select.options].some((option) => option.value === own)) select.value = own;
}

document.addEventListener("submit", submit);
const live = [...document.querySelectorAll("[data-live]")];
if (live.length) keepFresh(live);
document.querySelectorAll("[data-preview]").forEach(previewSheets);
for (const [id, start] of [["photo", countPhotos], ["sign-in", signInByLink], ["time-zone", chooseOwnTimeZone]]) {
  const element = document.getElementById(id);
  if (element) start(element);
}
