// Files go up, and their progress, their answers and the download come back.

import { drawChart } from "./chart.js";
import { ask, element, find, listed } from "./elements.js";
import { showTable } from "./table.js";

const MEGABYTE = 1e6;
const COLUMNS_LISTED = 12;

const form = find("#file-form");
const fileInputs = () => [...form.querySelectorAll("[type=file]")];
let facts, follow, request, countingSince;

export function setUpFiles(newFacts, onModel) {
  const chosen = new Map(fileInputs().map((input) => [input.name, input.files]));
  facts = newFacts;
  follow = onModel;
  find("#slots").replaceChildren(...facts.slots.map(slotOf));
  for (const input of fileInputs()) input.files = chosen.get(input.name) ?? null;
  for (const label of form.querySelectorAll("[data-option]")) {
    label.hidden = !facts.options.includes(label.dataset.option);
  }
}

function slotOf({ key, title, columns, required }, place) {
  const input = element("input", { type: "file", name: key, required, id: `slot-${place}` });
  const further = columns.length > COLUMNS_LISTED ? ` and ${columns.length - COLUMNS_LISTED} more` : "";
  const needs = `Drop a workbook or a CSV file here. It needs ${columns.slice(0, COLUMNS_LISTED).join(", ")}${further}. `;
  const template = element("a", { href: `template/${place}`, download: `${title} template.xlsx` }, "Get a template");
  const slot = element("div", { className: "slot" },
    element("label", { htmlFor: input.id }, title), input, element("small", {}, needs, template));
  slot.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    input.files = first.files;
    input.dispatchEvent(new Event("change"));
  });
  input.addEventListener("change", () => {
    // What mended the last file would spoil this one.
    if (!place) for (const control of form.querySelectorAll("#reading [name]")) control.value = "";
    if (facts.slots.length === 1 && input.files.length) form.requestSubmit();
  });
  return slot;
}

async function send() {
  request?.abort();
  const own = request = new AbortController();
  find("#file-error").textContent = "";
  find("#result").hidden = find("#download").hidden = true;
  find("#download-notes").textContent = "";
  showStep({ step: "Sending" });
  try {
    const bytes = fileInputs().reduce((sum, input) => sum + (input.files[0]?.size ?? 0), 0);
    if (bytes > facts.upload_limit * MEGABYTE) {
      throw new Error(`The limit for one upload is ${facts.upload_limit} MB. Split the file.`);
    }
    const response = await ask("files", { method: "POST", body: new FormData(form), signal: own.signal });
    for await (const message of messagesOf(response)) {
      if (message.error) throw new Error(message.error);
      if (message.step) showStep(message);
      if (message.result) showResult(message.result);
      if (message.download) offer(message.download);
    }
  } catch (error) {
    if (error.name !== "AbortError") showError(error.message);
  }
  if (request === own) find("#working").hidden = true;
}

async function* messagesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let line = [];
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const [first, ...others] = read.value.split("\n");
    line.push(first);
    for (const start of others) {
      yield JSON.parse(line.join(""));
      line = [start];
    }
  }
}

function showStep({ step, of }) {
  const bar = find("#working progress");
  bar.removeAttribute("value");
  if (of) Object.assign(bar, { max: of[1], value: of[0] });
  const rows = of ? `: ${of.map((count) => count.toLocaleString("en")).join(" of ")} rows` : "";
  find("#step").textContent = `${step}${rows}${timeLeft(of)}…`;
  find("#working").hidden = false;
}

function timeLeft([done, all] = []) {
  if (!done) {
    countingSince = Date.now();
    return "";
  }
  const minutes = Math.round(((Date.now() - countingSince) * (all - done)) / done / 60_000);
  return minutes ? `, about ${minutes} min left` : "";
}

function showError(message) {
  find("#file-error").textContent = message;
  const labels = [...form.querySelectorAll("#reading label")].map((label) => label.firstChild.data.trim());
  find("#reading").open ||= labels.some((label) => message.includes(`“${label}”`));
}

function showResult({ model, summary, legend, notes, chart, columns }) {
  find("#summary").textContent = `${summary} Answered by ${model}.`;
  find("#file-notes").replaceChildren(...listed(notes));
  find("#chart").replaceChildren(...(chart ? drawChart(chart) : []));
  find("#legend").textContent = legend;
  showTable(columns);
  find("#result").hidden = false;
  find("#summary").focus();
  follow(model);
}

function offer({ name, base64, notes }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  const link = find("#download");
  URL.revokeObjectURL(link.href);
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(link, { href, download: name, hidden: false });
  find("#download-notes").textContent = notes.join(" ");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
find("#cancel").addEventListener("click", () => request.abort());
// A file that is dropped beside its place would otherwise replace the page.
for (const name of ["dragover", "drop"]) document.addEventListener(name, (event) => event.preventDefault());
