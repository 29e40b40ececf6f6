// Only the filter needs a script, so its box stays hidden where scripts are blocked.
const filter = document.getElementById("filter");
const sections = [...document.querySelectorAll("section")];

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const section of sections) {
    for (const item of section.querySelectorAll("li")) {
      const text = `${section.firstElementChild.textContent} ${item.textContent}`.toLowerCase();
      item.hidden = !words.every((word) => text.includes(word));
    }
    section.hidden = !section.querySelector("li:not([hidden])");
  }
  const anyShown = sections.some((section) => section.offsetParent);
  document.getElementById("no-match").textContent = anyShown ? "" : "Nothing here matches that filter.";
}

filter.hidden = false;
document.addEventListener("input", applyFilter);
