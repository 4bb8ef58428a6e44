// @ts-check
// Keeps each element with `data-live` up to date while the page is in sight. All else works without this script.

const PACE_MS = 1000;
/** An element with `data-pace="slow"` is fetched on one round in this many. */
const SLOW_ROUNDS = 5;

/**
 * Replaces a part if it has changed, and keeps the keyboard's place in it.
 * @param {HTMLElement} part
 * @returns {Promise<boolean>} Whether the daemon answered.
 */
async function refresh(part) {
  const response = await fetch(part.dataset.live ?? "").catch(() => null);
  const markup = response?.ok ? await response.text().catch(() => null) : null;
  if (markup === null) return false;
  const template = document.createElement("template");
  template.innerHTML = markup;
  const fresh = template.content.firstElementChild;
  // A press or a selection would be lost with its element.
  const selection = getSelection();
  const isInUse = part.matches(":active") || (selection?.type === "Range" && selection.containsNode(part, true));
  if (!fresh || fresh.isEqualNode(part) || isInUse) return true;

  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  part.replaceWith(fresh);
  const twin = [...fresh.querySelectorAll("a, button")].find((control) => control.isEqualNode(focused));
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
  return true;
}

/**
 * @param {number} round
 * @returns {Promise<void>}
 */
async function poll(round) {
  const due = round % SLOW_ROUNDS === 0 ? "[data-live]" : "[data-live]:not([data-pace])";
  const parts = [...document.querySelectorAll(due)].filter((part) => part instanceof HTMLElement);
  if (!document.hidden && parts.length > 0) {
    const answers = await Promise.all(parts.map(refresh));
    document.getElementById("offline")?.toggleAttribute("hidden", answers.includes(true));
  }
  setTimeout(poll, PACE_MS, round + 1);
}

setTimeout(poll, PACE_MS, 1);

// A double click must not ask twice.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.timeStamp - sentAt < PACE_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
