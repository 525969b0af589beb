// The answers, a page of rows at a time. A heading sorts by its column.

import { element, find } from "./elements.js";

const PAGE_ROWS = 25;
const EMPTY = -1;

const table = find("#result table");
let columns, order, first;

export function showTable(newColumns) {
  columns = newColumns;
  order = columns[0].places.map((_, row) => row);
  const headings = columns.map((column) => {
    const button = element("button", { type: "button" }, column.title);
    const heading = element("th", { scope: "col", className: classOf(column) }, button);
    button.addEventListener("click", () => sortBy(column, heading));
    return heading;
  });
  table.replaceChildren(element("thead", {}, element("tr", {}, ...headings)), element("tbody"));
  showRows(0);
}

const classOf = (column) => (column.is_answer ? "answer" : "");

// Empty cells come last, whichever way the others go.
function sortBy({ places }, heading) {
  const sign = heading.ariaSort === "descending" ? 1 : -1;
  for (const other of table.querySelectorAll("th")) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  order.sort((a, b) => (places[a] === EMPTY) - (places[b] === EMPTY) || sign * (places[a] - places[b]));
  showRows(0);
}

function showRows(start) {
  if (start < 0 || start >= Math.max(order.length, 1)) return;
  first = start;
  const rows = order.slice(first, first + PAGE_ROWS);
  const cellsOf = (row) => columns.map((column) =>
    element("td", { className: classOf(column) }, column.texts[column.places[row]] ?? ""));
  table.tBodies[0].replaceChildren(...rows.map((row) => element("tr", {}, ...cellsOf(row))));
  const [from, to, all] = [first + 1, first + rows.length, order.length].map((n) => n.toLocaleString("en"));
  find("#shown-rows").textContent = `Rows ${from} to ${to} of ${all}`;
  find("#pages").hidden = order.length <= PAGE_ROWS;
}

find("#previous").addEventListener("click", () => showRows(first - PAGE_ROWS));
find("#next").addEventListener("click", () => showRows(first + PAGE_ROWS));
