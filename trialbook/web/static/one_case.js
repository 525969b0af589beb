// The form of one case: its answer, how that has moved, and why.

import { ask, element, find, listed } from "./elements.js";

const TYPING_MS = 150;
const SLIDER_STEPS = 100;

const form = find("#case-form");
let facts, follow, timer, request;
let before; // the case as it stood when another field was begun
let latest;

export function setUpCase(newFacts, onModel) {
  const typed = new FormData(form);
  const focused = form.contains(document.activeElement) && document.activeElement.name;
  facts = newFacts;
  follow = onModel;
  before = latest = undefined;
  find("#case").hidden = !facts.fields.length;
  form.replaceChildren(...facts.fields.map((field, place) =>
    fieldOf({ ...field, value: typed.get(field.name) ?? field.value }, `field-${place}`)));
  [...form.querySelectorAll("[name]")].find((input) => input.name === focused)?.focus();
  if (facts.fields.length) answer();
}

function fieldOf(field, id) {
  const options = (field.levels ?? []).map((level) => new Option(level, level));
  const parts = [];
  let input;
  if (field.type === "choice") {
    input = element("select", {}, ...options, new Option("(not known)", ""));
  } else if (field.type === "words") {
    input = element("textarea", { rows: 2 });
  } else {
    input = element("input", { type: field.type, autocomplete: "off" });
    if (options.length) {
      input.setAttribute("list", `${id}-levels`);
      parts.push(element("datalist", { id: `${id}-levels` }, ...options));
    }
  }
  Object.assign(input, { id, name: field.name, value: field.value });
  if (field.slider) parts.push(sliderFor(input, field.slider));
  if (field.hint) {
    parts.push(element("small", { id: `${id}-hint` }, field.hint));
    input.setAttribute("aria-describedby", `${id}-hint`);
  }
  return element("div", {}, element("label", { htmlFor: id }, field.name), input, ...parts);
}

// The keyboard has the number's own field, so the slider is for a pointer alone.
function sliderFor(input, { range: [low, high], is_whole: isWhole, mark, unit }) {
  const fine = 10 ** Math.floor(Math.log10((high - low || 1) / SLIDER_STEPS));
  const step = isWhole ? Math.max(fine, 1) : fine;
  const min = (Math.ceil(low / step) * step).toPrecision(12);
  const slider = element("input", { type: "range", min, max: high, step, tabIndex: -1, ariaHidden: true });
  const followInput = () => { slider.value = parseFloat(input.value.replace(",", ".")); };
  followInput();
  input.addEventListener("input", followInput);
  slider.addEventListener("input", () => { input.value = slider.value.replace(".", mark) + unit; });
  if (low >= 0 && !unit) input.inputMode = "decimal";
  return slider;
}

async function answer() {
  request?.abort();
  request = new AbortController();
  const values = new URLSearchParams(new FormData(form));
  try {
    const unread = [...form.querySelectorAll("input")].find((input) => input.validity.badInput);
    if (unread) throw new Error(`${unread.name} is not complete. Correct it, or leave it empty.`);
    const response = await ask("case", { method: "POST", body: values, signal: request.signal });
    const reply = await response.json();
    if (reply.model === facts.model && reply.figures) show({ ...reply, values });
    follow(reply.model);
  } catch (error) {
    if (error.name === "AbortError") return;
    find("#answer").replaceChildren(element("p", { className: "error" }, error.message));
    find("#why").replaceChildren();
  }
}

function changedSince(earlier, now) {
  return [...now.values.keys()].filter((name) => now.values.get(name) !== earlier.values.get(name));
}

function show(now) {
  if (latest && (!before || changedSince(before, now).length > 1)) before = latest;
  latest = now;
  const { prediction, [now.watched]: watched } = now.figures;
  const leading = [...new Set([prediction, watched])];
  find("#answer").replaceChildren(
    ...leading.map(({ title, text }) => element("p", {}, `${title}: `, element("strong", {}, text))),
    element("p", { id: "movement" }, movement(now)),
  );
  const others = Object.values(now.figures).filter((figure) => !leading.includes(figure));
  const longest = Math.max(...now.reasons.map(({ effect }) => Math.abs(effect)));
  find("#why").replaceChildren(
    element("ul", { className: "notes" }, ...listed(now.notes)),
    element("p", { className: "muted" }, others.map(({ title, text }) => `${title}: ${text}`).join("; ")),
    element("h3", {}, "Why?"),
    element("p", { className: "muted" }, `What each value adds to the ${watched.title}, beside a typical case.`),
    element("ul", { id: "reasons" }, ...now.reasons.map((reason) => barOf(reason, longest))),
    element("p", { className: "muted" }, `Answered by ${now.model}.`),
  );
}

function movement(now) {
  const changed = before ? changedSince(before, now) : [];
  if (!changed.length) return "";
  const then = changed.map((name) => `${name} ${before.values.get(name) || "not known"}`).join(" and ");
  const was = before.figures[now.watched].text;
  return was === now.figures[now.watched].text ? `It was the same with ${then}.` : `It was ${was} with ${then}.`;
}

function barOf({ words, effect, text }, longest) {
  const bar = element("i", { className: effect > 0 ? "up" : "down" });
  bar.style.width = `${(50 * Math.abs(effect)) / longest}%`;
  return element("li", {}, element("span", {}, words), element("b", {}, text), element("div", {}, bar));
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(answer, TYPING_MS);
});
form.addEventListener("submit", (event) => event.preventDefault());
