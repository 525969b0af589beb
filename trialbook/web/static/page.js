// The opening. When another version of the model answers, the page is set up for that one.

import { ask, element, find } from "./elements.js";
import { setUpFiles } from "./files.js";
import { setUpCase } from "./one_case.js";

const OPEN_ANSWERS = 2;
let shownModel;

async function load() {
  const facts = await (await ask("model")).json();
  shownModel = facts.model;
  document.title = `${facts.target}: trialbook`;
  find("#opening").classList.toggle("doubtful", facts.is_doubtful);
  find("#headline").textContent = facts.headline;
  const about = facts.about.map(([question, answer]) =>
    element("p", {}, element("b", {}, question), " ", answer));
  find("#about").replaceChildren(...about.slice(0, OPEN_ANSWERS));
  find("#more-about div").replaceChildren(...about.slice(OPEN_ANSWERS));
  find("#more-about").hidden = about.length <= OPEN_ANSWERS;
  find("#version").textContent = `This is ${facts.model}.`;
  find("#report").hidden = !facts.has_report;
  find("main").hidden = false;
  setUpFiles(facts, follow);
  setUpCase(facts, follow);
}

function follow(model) {
  if (model !== shownModel) load().catch(fail);
}

function fail(error) {
  find("#headline").textContent = error.message;
}

load().catch(fail);
