// @ts-check
// Keeps each element with `data-live` up to date while the page is in sight, and keeps what is typed until Daylily
// has it. All else works without this script.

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
  if (response?.status === 410) {
    delete part.dataset.live;
    part.querySelector(".working")?.remove();
    part.append("Daylily has restarted or moved on, and no longer follows this here. Tasks shows what came of it.");
    return true;
  }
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
  for (const form of fresh.querySelectorAll("form")) keepDraft(form);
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

/**
 * @param {HTMLFormElement} form
 * @returns {(HTMLInputElement | HTMLTextAreaElement)[]} Its text, with the hidden fields that say what that began from.
 */
function fieldsOf(form) {
  const fields = [...form.querySelectorAll("textarea, input[type=text], input[name=was]")];
  return fields.filter((field) => field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement);
}

/**
 * What is typed into a form with `data-draft` outlasts a reload, and a visit to another view.
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function keepDraft(form) {
  const key = form.dataset.draft;
  if (!key) return;
  const keep = () => sessionStorage.setItem(key, JSON.stringify(fieldsOf(form).map((field) => field.value)));
  const kept = sessionStorage.getItem(key);
  if (kept !== null) {
    const values = JSON.parse(kept);
    const isOther = fieldsOf(form).some((field, place) => field.value !== values[place]);
    for (const [place, field] of fieldsOf(form).entries()) field.value = values[place] ?? "";
    form.querySelector(".restored")?.toggleAttribute("hidden", !isOther);
  } else if ("refused" in form.dataset) {
    keep();
  }
  form.addEventListener("input", keep);
  form.addEventListener("reset", () => {
    sessionStorage.removeItem(key);
    const plain = new URL(location.href);
    plain.searchParams.delete("receipt");
    plain.hash = "";
    location.replace(plain);
  });
}

for (const form of document.forms) keepDraft(form);

/**
 * Leaves the page only once Daylily has the form, so that no failure takes its text away.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @returns {Promise<boolean>} Whether it was taken.
 */
async function send(form, button) {
  const body = new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  const response = await fetch(location.href, { method: "POST", body }).catch(() => null);
  if (response?.redirected) {
    sessionStorage.removeItem(form.dataset.draft ?? "");
    location.assign(response.url);
    return true;
  }
  const why = (await response?.text().catch(() => null)) ?? "Daylily does not answer. Try again when it is running.";
  const note = document.getElementById("unsent");
  note?.replaceChildren(`Not sent, and what you typed is still here. ${why}`);
  note?.removeAttribute("hidden");
  note?.focus();
  return false;
}

// A double click must not ask twice.
document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const root = document.documentElement;
  if (root.ariaBusy || !(event.target instanceof HTMLFormElement)) return;
  root.ariaBusy = "true";
  if (!(await send(event.target, event.submitter))) root.ariaBusy = null;
});
addEventListener("pageshow", () => {
  document.documentElement.ariaBusy = null;
});
