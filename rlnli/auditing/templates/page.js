"use strict";
// Only one page of each table is ever drawn. Users' text enters as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const { labels, annotators, items } = data;
const MOST_NAMES = 12;
let chosen = null; // An annotator's position.

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null));
  return node;
}
const count = (value) => value.toLocaleString("en");
const label = (at) => make("bdi", "", labels[at]);
const note = (...children) => make("div", "note", ...children);
const percent = (value) => `${Math.round(100 * value)}%`;
const chance = (value) => (value > 0.99 && value < 1 ? "over 99%" : percent(value));
const between = (low, high) => `${Math.round(100 * low)}–${percent(high)}`;

function button(className, text, action) {
  const node = make("button", className, text);
  node.addEventListener("click", action);
  return node;
}

function pagedTable(section, rows, size, matches, draw) {
  const search = section.querySelector("input");
  let shown = rows;
  let start = 0;
  const place = make("span", "note");
  const back = button("", "Previous", () => show(start - size));
  const on = button("", "Next", () => show(start + size));
  section.querySelector(".pager").append(place, back, on);

  function show(first = start) {
    start = first;
    const page = shown.slice(start, start + size);
    section.querySelector("tbody").replaceChildren(...page.map(draw));
    const span = `${count(start + 1)}–${count(start + page.length)} of ${count(shown.length)}`;
    place.textContent = page.length ? span : "None";
    back.disabled = start === 0;
    on.disabled = start + size >= shown.length;
  }
  function filter() {
    const words = search.value.trim().toLowerCase();
    shown = rows.filter((row) => matches(row, words));
    show(0);
  }
  search.addEventListener("input", filter);
  show();
  return { show, filter };
}

function nameOf(at) {
  const node = button("name", annotators[at].name, () => choose(at === chosen ? null : at));
  node.setAttribute("aria-pressed", at === chosen);
  return node;
}

function range(one) {
  const marks = [["span", one.low], ["middle", data.middle], ["mean", one.reliability]].map(
    ([kind, left]) => {
      const mark = make("span", kind);
      mark.style.left = `${100 * left}%`;
      return mark;
    },
  );
  marks[0].style.width = `${100 * (one.high - one.low)}%`;
  const bar = make("span", one.high < data.middle ? "range below" : "range", ...marks);
  return [bar, make("span", "note", `${one.low.toFixed(2)}–${one.high.toFixed(2)}`)];
}

function mistake([truth, answer, , rate, low, high, usual]) {
  const figures = ` ${percent(rate)} (${between(low, high)}); crowd ${percent(usual)}`;
  return [label(truth), " → ", label(answer), make("span", "note", figures)];
}

function annotatorRow(at) {
  const one = annotators[at];
  const isJudged = one.reliability !== null;
  return make("tr", "",
    make("td", "", nameOf(at)),
    make("td", "number", count(one.votes)),
    make("td", "number", isJudged ? one.reliability.toFixed(2) : "unknown"),
    make("td", "", ...(isJudged ? range(one) : [])),
    make("td", "", ...(one.mistake === null ? [] : mistake(one.cells[one.mistake]))));
}

function matrix(cells) {
  const rows = labels.map((_, truth) => {
    const ofTruth = cells.filter((cell) => cell[0] === truth).sort((a, b) => a[1] - b[1]);
    const drawn = ofTruth.map(([, answer, , rate, low, high, usual]) => {
      const cell = make("td", "", percent(rate), note(between(low, high)));
      cell.style.background = `rgb(${answer === truth ? "37 110 200" : "220 80 50"} / ${rate / 2})`;
      cell.title = `The crowd: ${percent(usual)}`;
      return cell;
    });
    const votes = Math.round(ofTruth.reduce((sum, cell) => sum + cell[2], 0));
    return make("tr", "", make("th", "", label(truth), note(`about ${count(votes)} items`)), ...drawn);
  });
  const answers = labels.map((_, at) => make("th", "", label(at)));
  const head = make("thead", "", make("tr", "", make("th", "", "Truth ↓ Answer →"), ...answers));
  return make("div", "scrolls", make("table", "", head, make("tbody", "", ...rows)));
}

function mistakeList(cells) {
  const wrong = cells.filter((cell) => cell[0] !== cell[1]).sort((a, b) => b[2] - a[2]);
  return make("ul", "", ...wrong.slice(0, 15).map((cell) => make("li", "", ...mistake(cell))));
}

const ownVote = (item) => item.votes.find(([who]) => who === chosen);
const differs = (item, at) => at !== null && at !== item.top[0]?.[0];
const FILTERS = {
  "All items": () => true,
  "The consensus is not the majority's label": (item) => differs(item, item.majority),
  "The votes are tied": (item) => item.majority === null && item.votes.length > 0,
  "The model clearly disagrees": (item) => differs(item, item.model),
  "The gold label differs": (item) => differs(item, item.gold),
  "The answer is known": (item) => item.known,
};
const OF_CHOSEN = {
  "The chosen annotator disagrees": (item) => differs(item, ownVote(item)?.[1] ?? null),
  "The chosen annotator voted": (item) => ownVote(item) !== undefined,
};
const select = document.querySelector("#items select");

function offerFilters() {
  const useful = Object.keys(FILTERS).filter((name) => items.some(FILTERS[name]));
  const names = [...(chosen === null ? [] : Object.keys(OF_CHOSEN)), ...useful];
  const titleOf = (name) => name.replace("The chosen annotator", () => annotators[chosen].name);
  select.replaceChildren(...names.map((name) => new Option(titleOf(name), name)));
}

function choose(at) {
  chosen = at;
  const panel = document.getElementById("chosen");
  panel.hidden = at === null;
  if (at !== null) {
    const { name, cells } = annotators[at];
    const isWhole = cells.length === labels.length ** 2;
    panel.replaceChildren(
      make("h3", "", "What ", make("bdi", "", name), " answers for each true label"),
      cells.length ? (isWhole ? matrix : mistakeList)(cells) : note("Nothing checks their votes."),
      make("p", "", button("", "Close", () => choose(null))));
    panel.scrollIntoView({ block: "nearest" });
  }
  offerFilters();
  annotatorTable.show();
  itemTable.filter();
}

function votesOf(item) {
  const byLabel = new Map();
  for (const [who, answer, votes] of item.votes) {
    const group = byLabel.get(answer) ?? { answer, votes: 0, names: [] };
    group.votes += votes;
    if (who >= 0) group.names[who === chosen ? "unshift" : "push"](who);
    byLabel.set(answer, group);
  }
  return [...byLabel.values()].sort((a, b) => b.votes - a.votes).map(({ answer, votes, names }) => {
    const more = names.length > MOST_NAMES ? `and ${count(names.length - MOST_NAMES)} more` : null;
    const listed = note(...names.slice(0, MOST_NAMES).map(nameOf), more);
    return make("div", "", label(answer), ` × ${count(votes)}`, listed);
  });
}

function itemRow(item) {
  const texts = item.texts.map((text) => Object.assign(make("div", "text", text), { dir: "auto" }));
  const [first, ...others] = item.top;
  const verdict = ([best, confidence]) =>
    make("div", "", make("b", "", label(best)), item.known ? " (known)" : ` ${chance(confidence)}`);
  const tags = [["majority", item.majority], ["model", item.model], ["gold", item.gold]]
    .filter(([, at]) => differs(item, at))
    .map(([whose, at]) => make("span", "tag", `${whose}: `, label(at)));
  return make("tr", "",
    make("td", "", note(make("bdi", "", item.id)), ...texts),
    make("td", "",
      first ? verdict(first) : note("No votes"),
      ...others.map(([at, value]) => note(label(at), ` ${chance(value)}`)),
      ...tags),
    make("td", "", ...votesOf(item)));
}

offerFilters();
document.getElementById("annotators").hidden = annotators.length === 0;
const annotatorTable = pagedTable(
  document.getElementById("annotators"), [...annotators.keys()], 10,
  (at, words) => annotators[at].name.toLowerCase().includes(words), annotatorRow);
const itemTable = pagedTable(
  document.getElementById("items"), items, 25,
  (item, words) => (FILTERS[select.value] ?? OF_CHOSEN[select.value])(item)
    && (item.lowered ??= [item.id, ...item.texts].join("\n").toLowerCase()).includes(words),
  itemRow);
select.addEventListener("change", itemTable.filter);
