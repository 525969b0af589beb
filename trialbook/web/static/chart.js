// A line for each plan's forecast. The table beneath has the same numbers.

import { drawn, element } from "./elements.js";

const [WIDTH, HEIGHT] = [400, 190];
const [LEFT, RIGHT, TOP, BOTTOM] = [56, 392, 10, 165];

export function drawChart({ title, steps, lines }) {
  const values = lines.flatMap((line) => line.values);
  const low = Math.min(0, ...values);
  const high = Math.max(0, ...values) || 1;
  const x = (step) => LEFT + ((RIGHT - LEFT) * step) / Math.max(steps.length - 1, 1);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - low)) / (high - low);
  const label = (text, left, top, anchor) => drawn("text", { x: left, y: top, "text-anchor": anchor }, text);

  const levels = [low, (low + high) / 2, high].flatMap((value) => [
    drawn("line", { x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
    label(value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }), LEFT - 8, y(value) + 4, "end"),
  ]);
  const curves = lines.map((line, place) => drawn("g", { class: `plan-${place}` },
    drawn("polyline", { points: line.values.map((value, step) => `${x(step)},${y(value)}`).join(" ") }),
    ...line.values.map((value, step) => drawn("circle", { cx: x(step), cy: y(value), r: 2.5 }))));
  const ends = [label(steps[0], LEFT, HEIGHT - 6, "start")];
  if (steps.length > 1) ends.push(label(steps.at(-1), RIGHT, HEIGHT - 6, "end"));
  const key = lines.map((line, place) => element("span", { className: `plan-${place}` }, line.title));
  return [
    element("figcaption", {}, element("b", {}, title), ...key),
    drawn("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, ...levels, ...curves, ...ends),
  ];
}
