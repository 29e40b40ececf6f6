// While a page says that something is running, fetch it again and swap in what has changed.
const EVERY_MS = 1500;

async function refresh() {
  const shown = document.querySelector("[data-live]");
  if (!shown) return;
  try {
    const answer = document.hidden ? null : await fetch(location.href);
    if (answer?.status === 401) return location.reload();
    if (answer?.ok) {
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("[data-live]");
      if (fresh?.dataset.live !== shown.dataset.live) return location.reload();
      if (fresh.innerHTML !== shown.innerHTML) shown.replaceChildren(...fresh.childNodes);
    }
  } catch {
    // The server is away for a moment. The next turn tries again.
  }
  setTimeout(refresh, EVERY_MS);
}

setTimeout(refresh, EVERY_MS);
