// Keeps a page current, and says so when it cannot.
//   data-live="STATE"  is fetched again often, and the whole page once that state has changed
//   data-refresh       is fetched again now and then
// Any other page only asks whether the server is there, and its login still holds.
const LIVE_MS = 1500, CALM_MS = 10000, PATIENCE_MS = 20000;
const PART = "[data-live], [data-refresh]";
let timer, isAsking = false;

// Changes only what differs, so that the focus, a selection and what was unfolded stay.
function patch(shown, fresh) {
  const [old, next] = [[...shown.childNodes], [...fresh.childNodes]];
  next.forEach((node, index) => {
    const was = old[index];
    if (!was) return shown.append(node);
    if (was.isEqualNode(node) || was.nodeName === "FORM" && was.contains(document.activeElement)) return;
    if (was.nodeName !== node.nodeName || was.nodeType !== Node.ELEMENT_NODE) return was.replaceWith(node);
    if (was.nodeName === "DETAILS") node.open = was.open;
    for (const name of was.getAttributeNames()) if (!node.hasAttribute(name)) was.removeAttribute(name);
    for (const { name, value } of node.attributes) if (was.getAttribute(name) !== value) was.setAttribute(name, value);
    patch(was, node);
  });
  for (const node of old.slice(next.length)) node.remove();
}

function isTyping() {
  return [...document.querySelectorAll("textarea, input:not([type=hidden])")].some((field) => field.value !== field.defaultValue && field === document.activeElement);
}

// Returns the name of the trouble, if there is any.
async function refresh() {
  const shown = document.querySelector(PART);
  const answer = await fetch(shown ? location.href : "/alive", { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (answer.status === 401) return "logged-out";
  if (answer.status > 500) return "gone"; // a proxy answers in its place
  if (!shown) return;
  if (!answer.ok) return "outdated";
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector(PART);
  if (fresh && fresh.dataset.live === shown.dataset.live) patch(shown, fresh);
  else if (!isTyping()) location.reload();
}

async function turn() {
  if (isAsking) return;
  clearTimeout(timer);
  if (!document.hidden) {
    isAsking = true;
    const trouble = await refresh().catch(() => "gone");
    isAsking = false;
    for (const notice of document.querySelectorAll("[data-trouble]")) notice.hidden = notice.dataset.trouble !== trouble;
  }
  wait();
}

function wait() {
  timer = setTimeout(turn, document.querySelector("[data-live]") ? LIVE_MS : CALM_MS);
}

if (document.querySelector("[data-trouble]")) {
  document.addEventListener("visibilitychange", turn);
  addEventListener("online", turn);
  wait();
}
