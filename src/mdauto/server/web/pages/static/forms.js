// The server carries a form out once, however often it is sent. This adds what only the browser can know.

// The second click of a double click may land on the next page, and so on another button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
}, true);

document.addEventListener("submit", (event) => {
  if (event.target.method === "post" && !event.defaultPrevented) event.submitter?.setAttribute("aria-busy", "true");
});

// On a page that Back restores, a form is a new one.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  for (const button of document.querySelectorAll("[aria-busy]")) button.removeAttribute("aria-busy");
  for (const field of document.querySelectorAll("input[name=csrf]")) field.value = `${field.value.split(".")[0]}.${Date.now()}`;
});
