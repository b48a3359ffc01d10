// The herd book's form. Other farms' pens can be hundreds, so they are fetched only for a move.
"use strict";

{
  const { kind, to } = document.getElementById("entry").elements;
  let asked = false;

  async function offerOtherFarms() {
    to.required = kind.value === "move";
    if (asked || !to.required) return;
    asked = true;
    try {
      for (const [label, pens] of await (await fetch(to.dataset.more)).json()) {
        const group = Object.assign(document.createElement("optgroup"), { label });
        group.append(...pens.map(([name, id]) => new Option(`${label} / ${id}`, name)));
        to.append(group);
      }
    } catch {
      asked = false;
    }
  }

  kind.addEventListener("change", offerOtherFarms);
  to.addEventListener("focus", offerOtherFarms);
  offerOtherFarms();

  // The message about a repeated entry is shown once.
  document.getElementById("repeat")?.scrollIntoView({ block: "center" });
  const url = new URL(location);
  url.searchParams.delete("repeat");
  if (location.search.includes("&repeat=")) history.replaceState(null, "", url);
}
