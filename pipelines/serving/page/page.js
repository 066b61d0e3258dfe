"use strict";
// Texts reach the page only as text nodes, and the key is kept nowhere but here.
const CONTEXT = 80; // Characters shown on each side of a highlight.
const byId = (id) => document.getElementById(id);
const result = byId("result");
let key = "";
let info;
let turn = 0; // A reply is shown only if nothing was asked or chosen after its request.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const paragraph = (className, text) => element("p", { className }, text);
const heading = (text) => element("h2", { dir: "auto" }, text);

function scoreRow(name, value) {
  const percent = element("span", {}, `${(100 * value).toFixed(1)}%`);
  const bar = element("progress", { value, ariaHidden: true });
  return element("div", { className: "score" }, element("bdi", {}, name), bar, percent);
}

// Offsets count code points, and so `letters` is an array of them.
function highlighted(letters, start, end) {
  const part = (from, to) => letters.slice(Math.max(from, 0), to).join("");
  const before = (start > CONTEXT ? "…" : "") + part(start - CONTEXT, start);
  const after = part(end, end + CONTEXT) + (end + CONTEXT < letters.length ? "…" : "");
  return element("blockquote", { dir: "auto" }, before, element("mark", {}, part(start, end)), after);
}

function remarks(answer) {
  const said = [];
  if (answer.reason) said.push(`There is no answer: ${answer.reason}.`);
  else if (answer.abstain) said.push("The model is not sure enough, and abstains.");
  if (answer.truncated) said.push("The text is longer than the model reads, and was cut.");
  return said.map((text) => paragraph("warning", text));
}

function showLabels(scores) {
  const [first] = scores;
  const shown = [heading(first.prediction ?? first.label), ...remarks(first)];
  if ("expected" in first) shown.push(paragraph("", `Expected value: ${first.expected.toFixed(2)}`));
  return [...shown, ...scores.map(({ label, score }) => scoreRow(label, score))];
}

function showRoles({ tokens, srl }) {
  const line = ({ role, start, end }) =>
    element("p", {}, element("b", {}, `${role} `), tokens.slice(start, end).join(" "));
  const frames = srl.map((frame) => element("article", {}, ...frame.map(line)));
  return frames.length ? frames : [paragraph("note", "It finds no predicate.")];
}

function showPrediction(reply, request) {
  if (Array.isArray(reply)) return showLabels(reply);
  if (reply.srl) return showRoles(reply);
  const place = highlighted([...request.inputs[0]], reply.start, reply.end);
  return [heading(reply.text), ...remarks(reply), scoreRow("score", reply.score), place];
}

function showCheck(reply, request) {
  const letters = [...request.document];
  const sentences = reply.sentences.map(({ text, support, contradiction, evidence }) =>
    element(
      "article",
      {},
      element("p", { dir: "auto" }, element("b", {}, text)),
      scoreRow("support", support),
      contradiction === null ? "" : scoreRow("contradiction", contradiction),
      ...evidence.map(({ start, end }) => highlighted(letters, start, end)),
    ),
  );
  const verdict = reply.label ? [heading(reply.label), scoreRow("support", reply.support)] : [];
  return [...verdict, ...remarks(reply), ...sentences];
}

const filled = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

// For each form: its route, its request from its fields, and how its reply is shown.
const FORMS = {
  pair: ["predict", ({ first, second }) => ({ inputs: [first, second] }), showPrediction],
  text: [
    "predict",
    ({ text, categories }) =>
      categories === undefined
        ? { inputs: text }
        : { inputs: text, parameters: { candidate_labels: filled(categories, ",") } },
    showPrediction,
  ],
  rank: [
    "rerank",
    ({ query, texts }) => ({ query, texts: filled(texts, "\n"), return_text: true }),
    (ranks) => ranks.flatMap((rank) => [scoreRow(rank.text, rank.score), ...remarks(rank)]),
  ],
  check: ["check", ({ source, claim }) => ({ document: source, claim }), showCheck],
};

async function ask(route, request) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const options = request ? { method: "POST", body: JSON.stringify(request) } : {};
  const response = await fetch(route, { headers, ...options }).catch(() => {
    throw new Error("The server does not answer.");
  });
  const reply = await response.json().catch(() => ({ error: `Status ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  const [route, requestOf, show] = FORMS[form.id];
  const request = requestOf(Object.fromEntries(new FormData(form)));
  const button = form.querySelector("button");
  const own = ++turn;
  button.disabled = true;
  result.replaceChildren(paragraph("note", "Working…"));
  let shown;
  try {
    const reply = await ask(route, request);
    const json = (value) => element("pre", {}, JSON.stringify(value, null, 2));
    const summary = element("summary", {}, `The request to /${route}, and its reply`);
    shown = [...show(reply, request), element("details", {}, summary, json(request), json(reply))];
  } catch (error) {
    shown = [paragraph("error", error.message)];
  }
  button.disabled = false;
  if (own === turn) result.replaceChildren(...shown);
}

function choose(chosen) {
  turn++;
  result.replaceChildren();
  for (const id in FORMS) byId(id).hidden = id !== chosen;
  for (const tab of document.querySelectorAll("nav button")) tab.ariaPressed = tab.value === chosen;
}

function arrange() {
  const labels = Object.values(Object.values(info.model_type)[0].id2label);
  byId("model").textContent = info.model_id;
  byId("about").textContent =
    `Task: ${info.task}.` + (labels.length ? ` Labels: ${labels.length > 12 ? labels.length : labels.join(", ")}.` : "");
  const names = { span: ["Passage", "Question"], ranking: ["Query", "Candidate"] }[info.task];
  const sides = info.can.check ? ["Premise", "Hypothesis"] : names;
  sides?.forEach((name, at) => (byId("pair").querySelectorAll("span")[at].textContent = name));
  byId("categories").hidden = byId("text").categories.disabled = !info.can.zero_shot;
  const offered = {
    rank: info.can.rerank,
    pair: info.can.pairs,
    text: info.can.texts || info.can.zero_shot,
    check: info.can.check,
  };
  const ids = Object.keys(offered).filter((id) => offered[id]);
  const tab = (id) => element("button", { value: id, onclick: () => choose(id) }, byId(id).dataset.tab);
  document.querySelector("nav").replaceChildren(...ids.map(tab));
  choose(info.task === "paraphrase" ? "pair" : ids[0]);
}

async function start() {
  try {
    info = await ask("info");
    byId("unlock").hidden = true;
    arrange();
  } catch (error) {
    const isLocked = error.status === 401;
    if (isLocked) byId("unlock").hidden = false;
    if (key || !isLocked) result.replaceChildren(paragraph("error", isLocked ? "That is not the key." : error.message));
  }
}

for (const id in FORMS) byId(id).onsubmit = submit;
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  key = event.target.key.value.trim();
  start();
};
start();
