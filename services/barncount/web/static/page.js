// What every page does: parts that refresh, forms that keep their input, and counting a photo.
"use strict";

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function notice(text) {
  const line = Object.assign(document.createElement("p"), { className: "notice", textContent: text });
  line.setAttribute("role", "alert");
  return line;
}

// Resolves to the page that the server answers with, or rejects with what to tell the user.
async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("No connection. Try again.");
  });
  const page = parse(await response.text());
  if (!response.ok) throw new Error(page.getElementById("problem")?.textContent ?? "That didn't work.");
  return { page, next: response.redirected ? response.url : null };
}

async function refresh(parts) {
  const { page, next } = await ask(location.href);
  const fresh = parts.map((part) => page.getElementById(part.id));
  if (next || fresh.includes(null)) return location.reload();
  for (const [index, part] of parts.entries()) {
    const html = fresh[index].innerHTML;
    if (html === (part.shown ?? part.innerHTML)) continue;
    const replacement = document.importNode(fresh[index], true);
    // Pictures load first, or the page would jump.
    await Promise.allSettled([...replacement.querySelectorAll("img")].map((image) => image.decode()));
    part.replaceChildren(...replacement.childNodes);
    part.shown = html;
  }
}

async function keepFresh(parts) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * parts[0].dataset.live));
    if (document.hidden) continue;
    const worked = await refresh(parts).then(() => true, () => false);
    document.getElementById("offline").hidden = worked;
  }
}

async function submit(event) {
  const form = event.target;
  event.preventDefault();
  if (form.busy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.busy = true;
  try {
    const { next } = await ask(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    if (next === location.href.split("#")[0]) location.reload();
    else location.assign(next);
  } catch (error) {
    form.querySelector(".notice")?.remove();
    form.append(notice(error.message));
  }
  form.busy = false;
}

function countPhotos(form) {
  const place = document.getElementById("counted");
  let photo;
  let latest = 0;
  form.addEventListener("change", async ({ target }) => {
    photo = target.files?.[0] ?? photo;
    if (target.files) target.value = "";
    if (!photo) return;
    const turn = ++latest;
    place.textContent = "Counting…";
    const answer = await ask(`/photo?${new URLSearchParams(new FormData(form))}`, { method: "POST", body: photo })
      .then(({ page, next }) => (next ? location.assign(next) : page.getElementById("result")))
      .catch((error) => notice(error.message));
    if (turn !== latest || !answer) return;
    place.replaceChildren(answer);
    place.scrollIntoView({ behavior: "smooth", block: "nearest" });
  });
  // On a slow link, a photo may be chosen before this script has loaded.
  [...form.elements].find((input) => input.files?.length)?.dispatchEvent(new Event("change", { bubbles: true }));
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
for (const [id, start] of [["photo", countPhotos], ["sign-in", signInByLink], ["time-zone", chooseOwnTimeZone]]) {
  const element = document.getElementById(id);
  if (element) start(element);
}
