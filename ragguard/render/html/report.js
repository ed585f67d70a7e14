// Filters and draws the list of cases. Text only ever enters the page as text nodes.
"use strict";

const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("case-data").textContent);
const filters = { search: byId("search"), state: byId("state"), suite: byId("suite"), topic: byId("topic") };
const list = byId("case-list");
const more = byId("more");
let matching = [];

function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children.flat().filter(Boolean));
  return node;
}

// A piece is plain text, or a pair of text and the names of its marks.
function marked(pieces = []) {
  return pieces.map((piece) => (typeof piece === "string" ? piece : element("mark", piece[1], piece[0])));
}

function plain(pieces = []) {
  return pieces.map((piece) => (typeof piece === "string" ? piece : piece[0])).join("");
}

function passage(pieces) {
  const node = element("p", "passage", marked(pieces));
  node.dir = "auto";
  return node;
}

function block(title, ...content) {
  const present = content.flat().filter(Boolean);
  return present.length > 0 && element("section", "", element("h4", "", title), present);
}

function drawReason(reason) {
  const remedy = reason.remedy && element("p", "quiet", `To mend: ${reason.remedy}`);
  return element("div", "reason", element("code", "", reason.rule), " ", reason.message, remedy);
}

function drawStatement(statement) {
  const badge = statement.supported ? ["badge good", "supported"] : ["badge bad", "unsupported"];
  const source = statement.document && element("code", "", statement.document);
  const evidence = statement.evidence && element("p", "quiet", source, " ", statement.evidence);
  return element("div", "statement", element("span", ...badge), element("div", "", statement.text, evidence));
}

function drawDocument(found, index) {
  const note = found.note && element("span", "quiet", ` ${found.note}`);
  const heading = element("p", "", `${index + 1}. `, found.id && element("code", "", found.id), note);
  return element("div", "document", heading, found.text && passage(found.text));
}

function drawFact([name, value]) {
  return [element("dt", "", name), element("dd", "", value)];
}

function drawEvidence(item) {
  return element(
    "div",
    "evidence",
    element("dl", "", item.facts.flatMap(drawFact)),
    block("What the checks found", (item.reasons ?? []).map(drawReason)),
    block("Answer", item.answer && passage(item.answer)),
    block("Answer before", item.answer_before && passage([item.answer_before])),
    block("Statements", (item.statements ?? []).map(drawStatement)),
    block("Statements of the reference", (item.reference_statements ?? []).map(drawStatement)),
    block("Retrieved", (item.documents ?? []).map(drawDocument)),
  );
}

function drawCase(item) {
  const question = element("span", "question", item.question ?? "(redacted)");
  question.dir = "auto";
  const badge = element("span", `badge ${item.tone}`, item.state);
  const node = element("details", "case", element("summary", "", badge, question, element("code", "", item.name)));
  node.addEventListener("toggle", () => node.append(drawEvidence(item)), { once: true });
  return node;
}

function searchable(item) {
  item.searchable ??= [
    item.name,
    item.question,
    item.topic,
    plain(item.answer),
    item.facts.map((fact) => fact[1]),
    (item.reasons ?? []).map((reason) => `${reason.rule} ${reason.message}`),
    (item.documents ?? []).map((found) => found.id),
  ]
    .flat()
    .join("\n")
    .toLowerCase();
  return item.searchable;
}

function showMore() {
  const start = list.childElementCount;
  list.append(...matching.slice(start, start + PAGE_SIZE).map(drawCase));
  const left = matching.length - list.childElementCount;
  more.hidden = left === 0;
  more.textContent = `Show ${Math.min(left, PAGE_SIZE)} more`;
  return list.children[start];
}

function applyFilters() {
  const words = filters.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = ["state", "suite", "topic"].map((key) => [key, filters[key].value]).filter(([, value]) => value);
  matching = cases.filter(
    (item) =>
      chosen.every(([key, value]) => item[key] === value) && words.every((word) => searchable(item).includes(word)),
  );
  list.replaceChildren();
  showMore();
  byId("count").textContent = `${matching.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
  byId("nothing").hidden = matching.length > 0;
}

function setUpChoice(key) {
  const counts = new Map();
  for (const item of cases) if (item[key]) counts.set(item[key], (counts.get(item[key]) ?? 0) + 1);
  // Cases come worst first, which is the order that states should keep.
  const values = key === "state" ? [...counts.keys()] : [...counts.keys()].sort();
  for (const value of values) filters[key].add(new Option(`${value} (${counts.get(value).toLocaleString("en")})`, value));
  filters[key].hidden = values.length < 2;
  filters[key].addEventListener("change", applyFilters);
}

// A link above the list names the filters to set, or one case to open, in its data attributes.
function followLink(event) {
  const link = event.target.closest("a[href='#cases']");
  if (!link) return;
  event.preventDefault();
  for (const [key, control] of Object.entries(filters)) control.value = link.dataset[key] ?? "";
  applyFilters();
  const index = matching.findIndex((item) => item.name === link.dataset.search);
  while (list.childElementCount <= index) showMore();
  byId("cases").scrollIntoView();
  if (index >= 0) list.children[index].open = true;
  list.children[Math.max(index, 0)]?.firstElementChild.focus();
}

["state", "suite", "topic"].forEach(setUpChoice);
filters.search.addEventListener("input", applyFilters);
more.addEventListener("click", () => showMore().firstElementChild.focus());
document.addEventListener("click", followLink);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  filters.search.focus();
});
applyFilters();
