// An invitation's link. The browser completes it, as a proxy may hide the page's address from the server.
"use strict";

const linkField = document.getElementById("link");
linkField.value = new URL(linkField.defaultValue, location).href;
document.getElementById("copy").addEventListener("click", async ({ target }) => {
  linkField.select();
  if (!navigator.clipboard) return; // It needs HTTPS. The link is selected, to copy by hand.
  await navigator.clipboard.writeText(linkField.value);
  target.textContent = "Copied";
});
