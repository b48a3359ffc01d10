// Show what a camera's address gives, before it is saved.
"use strict";

for (const button of document.querySelectorAll("[data-try]")) {
  const place = button.form.querySelector(".tried");
  const address = button.form.elements.url;
  address.addEventListener("input", () => place.replaceChildren());
  button.addEventListener("click", async () => {
    const url = address.value;
    place.textContent = "Trying…";
    const answer = await ask(button.dataset.try, { method: "POST", body: new URLSearchParams({ url }) })
      .then(({ page, next }) => (next ? location.assign(next) : page.getElementById("result")))
      .catch((error) => notice(error.message));
    if (url !== address.value || !answer) return;
    place.replaceChildren(answer);
    place.scrollIntoView({ block: "center" });
  });
}
