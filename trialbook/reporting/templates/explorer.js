// Lets a reader pick one of a page's series or totals, and draws that one alone.
// The data is the `Views` of page.py, as JSON. Names reach the page only as text, never as markup.
"use strict";

const MOST_LISTED = 500; // choices; the search reaches the others
const TIME_TICKS = 5;
const VALUE_TICKS = 4;
const LONGEST_DATE = "2000-01-01".length;

const part = (name) => document.getElementById(`explorer-${name}`);
const data = JSON.parse(part("data").textContent);

// Elements

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Numbers

// A view's numbers stay texts until it is chosen, so that thousands of views load quickly.
function numbersOf(text) {
  return text ? text.split(",").map(Number) : [];
}

function formatter(decimals, signDisplay = "negative") {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const format = new Intl.NumberFormat("en-US", { ...digits, signDisplay });
  return (value) => (Number.isNaN(value) ? "–" : format.format(value));
}

// Give the columns that a view has: each with its role, heading, values, total and way of writing.
function columnsOf(view) {
  const columns = view.numbers.map((text, place) => {
    const column = data.columns[place];
    const values = numbersOf(text);
    if (column.role === "history") {
      const isWhole = values.filter(Number.isFinite).every(Number.isInteger);
      return { ...column, values, write: formatter(isWhole ? 0 : view.decimals) };
    }
    const write = formatter(view.decimals, column.role === "part" ? "exceptZero" : "negative");
    return { ...column, values: values.slice(0, -1), total: values.at(-1), write };
  });
  return columns.filter((column) => column.role === "history" || column.values.some(Number.isFinite));
}

// Give round values that enclose a range.
function valueTicks(least, most) {
  const rough = (most - least || Math.abs(most) || 1) / VALUE_TICKS;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(least / step);
  const count = Math.max(Math.ceil(most / step) - first, 1) + 1;
  const write = formatter(Math.min(Math.max(-Math.floor(Math.log10(step)), 0), 20));
  const values = Array.from({ length: count }, (_, place) => (first + place) * step);
  return values.map((value) => ({ value, label: write(value) }));
}

// The picture. Places are in percent of its size, so it fits any screen or paper as it is.

const hiddenSteps = () => (part("whole").checked ? 0 : data.past.length - data.recent);
const stepCount = () => data.past.length - hiddenSteps() + data.coming.length;
const across = (step) => (100 * (step + 0.5)) / stepCount();
const firstStep = (column) => (column.role === "history" ? 0 : stepCount() - data.coming.length);
const drawnTimes = () => [...data.past.slice(hiddenSteps()), ...data.coming];

// A line breaks where a value is missing. A value between two gaps is a dot.
function linePath(column, down) {
  const moves = column.values.map((value, place) => {
    if (Number.isNaN(value)) return "";
    const point = `${across(firstStep(column) + place)} ${down(value)}`;
    return Number.isFinite(column.values[place - 1]) ? `L${point}` : `M${point}h0`;
  });
  const line = shape("path", { class: column.role, d: moves.join("") });
  line.classList.toggle("dot", column.values.length === 1);
  return line;
}

// A band is a box for each step, so it shows for a single step too.
function bandPath(low, high, down) {
  const boxes = low.values.map((value, place) => {
    if (Number.isNaN(value)) return "";
    const step = firstStep(low) + place;
    const top = down(high.values[place]);
    return `M${across(step - 0.5)} ${down(value)}V${top}H${across(step + 0.5)}V${down(value)}Z`;
  });
  return shape("path", { class: "band", d: boxes.join("") });
}

function timeLabels() {
  const times = drawnTimes();
  const count = Math.min(TIME_TICKS, times.length);
  return Array.from({ length: count }, (_, tick) => {
    const step = Math.round((tick * (times.length - 1)) / (count - 1));
    const label = shape("text", { x: `${across(step)}%`, y: "100%", dy: 17 }, times[step]);
    const fitsPhone = tick % 2 === 0 && times[step].length <= LONGEST_DATE;
    if (tick === 0) label.setAttribute("text-anchor", "start");
    else if (tick === count - 1) label.setAttribute("text-anchor", "end");
    else label.setAttribute("class", fitsPhone ? "between" : "between wide");
    return label;
  });
}

function drawPicture(view, columns) {
  const byRole = Object.fromEntries(columns.map((column) => [column.role, column]));
  const history = { ...byRole.history, values: byRole.history.values.slice(hiddenSteps()) };
  const lines = [history, byRole.quantile, byRole.forecast].filter(Boolean);
  const ends = [byRole.low, byRole.high].filter(Boolean);
  const values = [...lines, ...ends].flatMap((column) => column.values).filter(Number.isFinite);
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const ticks = valueTicks(least, most);
  const top = ticks.at(-1).value;
  const down = (value) => (100 * (top - value)) / (top - ticks[0].value);

  const now = across(firstStep(byRole.forecast) - 0.5);
  const marks = shape(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    shape("rect", { class: "coming", x: now, width: 100 - now, height: 100 }),
    shape("path", { class: "grid", d: ticks.map((tick) => `M0 ${down(tick.value)}H100`).join("") }),
  );
  const keys = lines.map((column) => [column.role, column.heading]);
  if (ends.length) {
    marks.append(bandPath(...ends, down));
    keys.push(["band", data.band]);
  }
  marks.append(...lines.map((column) => linePath(column, down)));
  const valueLabels = ticks.map((tick) =>
    shape("text", { class: "value", x: -6, y: `${down(tick.value)}%`, dy: 4 }, tick.label),
  );

  const picture = part("picture");
  picture.replaceChildren(marks, ...valueLabels, ...timeLabels());
  picture.setAttribute("aria-label", `${view.name}: the history and the forecast, as in the tables`);
  const longestLabel = Math.max(...ticks.map((tick) => tick.label.length));
  picture.parentElement.style.paddingLeft = `${longestLabel + 1}ch`;
  picture.onpointermove = (event) => readOut(event, [...lines, ...ends]);
  part("pointed").textContent = "";
  part("key").replaceChildren(
    ...keys.map(([role, heading]) => Object.assign(element("span", heading), { className: role })),
  );
}

// Tell the values of the step under the pointer.
function readOut(event, columns) {
  const box = part("picture").getBoundingClientRect();
  const step = Math.floor((stepCount() * (event.clientX - box.left)) / box.width);
  const told = [];
  for (const column of columns) {
    const value = column.values[step - firstStep(column)];
    if (Number.isFinite(value)) told.push(`${column.heading} ${column.write(value)}`);
  }
  part("pointed").textContent = told.length ? `${drawnTimes()[step]}: ${told.join(", ")}` : "";
}

// The tables

function fillTable(table, times, columns) {
  const headings = [data.time, ...columns.map((column) => column.heading)];
  const rows = times.map((time, step) => {
    const cells = [time, ...columns.map((column) => column.write(column.values[step]))];
    return element("tr", ...cells.map((cell) => element("td", cell)));
  });
  const head = element("tr", ...headings.map((heading) => element("th", heading)));
  table.replaceChildren(element("thead", head), element("tbody", ...rows));
}

function totalRow(columns) {
  const cells = ["Total", ...columns.map((column) => column.write(column.total))];
  return element("tfoot", element("tr", ...cells.map((cell) => element("td", cell))));
}

function show(view) {
  part("name").textContent = view.name;
  part("note").textContent = data.notes[view.note];
  part("facts").replaceChildren();
  view.facts.forEach((fact, place) => {
    if (!fact) return;
    part("facts").append(element("div", element("dt", data.facts[place]), element("dd", fact)));
  });

  const columns = columnsOf(view);
  part("steps").hidden = !columns.length;
  part("history").hidden = !columns.length;
  if (!columns.length) return;
  const [history, ...coming] = columns;
  drawPicture(view, columns);
  fillTable(part("coming"), data.coming, coming);
  part("coming").append(totalRow(coming));
  fillTable(part("past"), data.past.toReversed(), [{ ...history, values: history.values.toReversed() }]);
  part("whole").onchange = () => drawPicture(view, columns);
}

// The search

// Neither capitals nor accents matter, so that "koln" finds Köln.
const folded = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase();
const wordsOf = (text) => text.split(/[\s/:]+/).filter(Boolean);
let foldedNames;

// Give the places of the views that have every word. The very name comes first, then the same words
// in their order, then whole words.
function search(query) {
  const words = wordsOf(folded(query));
  if (!words.length) return [...data.views.keys()];
  foldedNames ??= data.views.map((view) => folded(view.name));
  const matches = [];
  foldedNames.forEach((name, place) => {
    if (!words.every((word) => name.includes(word))) return;
    const nameWords = wordsOf(name);
    const wholeWords = words.filter((word) => nameWords.includes(word)).length;
    const isExact = data.views[place].name === query.trim();
    const isInOrder = ` ${nameWords.join(" ")} `.includes(` ${words.join(" ")} `);
    matches.push({ place, rank: wholeWords + isInOrder + isExact });
  });
  return matches.sort((a, b) => b.rank - a.rank).map((match) => match.place);
}

function offer(query) {
  const places = search(query);
  const listed = places.slice(0, MOST_LISTED);
  part("choice").replaceChildren(...listed.map((place) => new Option(data.views[place].name, place)));
  part("choice").disabled = !listed.length;
  const write = formatter(0);
  let count = `${write(places.length)} of ${write(data.views.length)}`;
  if (places.length > listed.length) count += `; the first ${listed.length} are listed`;
  part("count").textContent = listed.length ? count : "No name has these words.";
  if (listed.length) show(data.views[listed[0]]);
}

// The arrow keys go through the matches without leaving the search.
function move(event) {
  const choice = part("choice");
  const next = choice.selectedIndex + { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || !choice.options[next]) return;
  event.preventDefault();
  choice.selectedIndex = next;
  show(data.views[choice.value]);
}

part("search").addEventListener("input", (event) => offer(event.target.value));
part("search").addEventListener("keydown", move);
part("choice").addEventListener("change", (event) => show(data.views[event.target.value]));
offer("");
part("extent").append(data.whole);
part("extent").hidden = data.recent === data.past.length;
part("picker").hidden = data.views.length === 1;
part("live").hidden = false;
part("still").hidden = true;
