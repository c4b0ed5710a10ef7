"use strict";
const byId = (id) => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);
const targets = Object.keys(facts.totals);
// Worst first. Colour alone would not tell them apart for everyone.
const MARKS = { different: "≠", refused: "✕", inconclusive: "?", "not run": "–", equivalent: "✓", ported: "→" };

// Strings become text nodes, so nothing that a user wrote is ever read as markup.
function make(tag, attributes, ...children) {
  const drawn = ["svg", "rect", "line", "text"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.onclick = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}

const row = (tag, ...cells) => make("tr", {}, cells.map((cell) => make(tag, {}, cell)));
const breakable = (name) => name.split(/(?<=[_/]|::)/).flatMap((part) => [part, make("wbr", {})]);
const tone = (status) => status.replace(" ", "-");

function message(diagnostic, withPlace) {
  const place = withPlace && diagnostic.file ? `${diagnostic.file}${diagnostic.line ? ":" + diagnostic.line : ""}: ` : "";
  const hint = diagnostic.hint ? make("div", { class: "quiet" }, diagnostic.hint) : "";
  return make("div", { class: `message ${diagnostic.severity}` }, place, make("b", {}, diagnostic.code), " ", diagnostic.message, hint);
}

function listing(name, diagnostics, isStart) {
  const lines = facts.files[name].split(/\r?\n/).flatMap((text, index) => [
    make("div", { class: isStart(text, index + 1) ? "line start" : "line", "data-number": index + 1 }, text),
    ...diagnostics.filter((d) => d.file === name && d.line === index + 1).map((d) => message(d, false)),
  ]);
  return make("div", {}, make("h2", {}, name), make("div", { class: "code" }, lines));
}

function plot(errors) {
  const [left, width, top, height] = [46, 700, 10, 110];
  const logs = errors.filter((error) => error > 0 && Number.isFinite(error)).map(Math.log10);
  const high = Math.ceil(Math.max(...logs, -6));
  const low = Math.floor(Math.min(...logs, high - 1)) - 1;
  const y = (log) => top + (height * (high - Math.min(log, high))) / (high - low);
  const parts = [];
  for (let power = high; power >= low; power -= Math.ceil((high - low) / 5)) {
    parts.push(make("line", { x1: left, x2: left + width, y1: y(power), y2: y(power) }));
    parts.push(make("text", { x: left - 6, y: y(power) + 4, "text-anchor": "end" }, `1e${power}`));
  }
  errors.forEach((error, index) => {
    const reach = error === 0 ? top + height : y(Math.log10(error ?? Infinity));
    const step = width / errors.length;
    parts.push(make("rect", { x: left + index * step, y: reach, width: step * 0.85, height: top + height - reach }));
  });
  const caption = "Relative error along the array that differs most, from its first element to its last";
  parts.push(make("text", { x: left, y: top + height + 18 }, caption));
  return make("svg", { viewBox: "0 0 760 145", role: "img", "aria-label": caption }, parts);
}

function checkSummary(check) {
  const parts = [make("b", {}, check.kernel), ` is ${check.verdict}.`];
  if (check.largest_error !== null) parts.push(` Largest error ${Number(check.largest_error).toPrecision(2)}.`);
  if (check.device) parts.push(` The port ran on ${check.device}, the original ${check.reference}.`);
  if (check.branches) parts.push(` ${check.branches_run} of ${check.branches} branches ran.`);
  return [make("p", {}, parts), ...(check.verdict === "different" && check.errors.length ? [plot(check.errors)] : [])];
}

function showDetail(kernel, target, button) {
  document.querySelector("button.chosen")?.classList.remove("chosen");
  button.classList.add("chosen");
  const cell = kernel.targets[target];
  const bare = kernel.name.split("::").pop();
  const startsKernel = (text) => /^(__kernel|kernel|.*__global__) /.test(text) && text.includes(bare);
  const panes = make("div", { class: "panes" });
  if (kernel.file in facts.files) panes.append(listing(kernel.file, cell.diagnostics, (_, number) => number === kernel.line));
  if (cell.port) panes.append(listing(cell.port, cell.diagnostics, startsKernel));
  byId("detail").replaceChildren(
    make("h2", {}, breakable(kernel.name), ` on ${target}: ${cell.status}`),
    ...cell.checks.filter((check) => check.verdict !== "refused").flatMap(checkSummary),
    ...cell.diagnostics.filter((d) => d.severity === "error").map((d) => message(d, true)),
    panes,
  );
  for (const code of panes.querySelectorAll(".code")) code.scrollTop = (code.querySelector(".start")?.offsetTop ?? 0) - 40;
}

function statusButton(kernel, target) {
  const cell = kernel.targets[target];
  if (!cell) return "";
  const onclick = (event) => showDetail(kernel, target, event.target);
  return make("button", { class: tone(cell.status), title: cell.status, onclick }, `${MARKS[cell.status]} ${target}`);
}

function showKernels() {
  const words = byId("search").value.toLowerCase();
  const kernels = facts.kernels.filter((kernel) => {
    const cells = Object.values(kernel.targets);
    const text = [kernel.name, kernel.file, ...cells.flatMap((cell) => cell.diagnostics.map((d) => d.code))].join(" ");
    return text.toLowerCase().includes(words) && cells.some((cell) => ["", cell.status].includes(byId("status").value));
  });
  const rows = kernels.flatMap((kernel, index) => [
    kernel.file === kernels[index - 1]?.file ? "" : make("h3", {}, breakable(kernel.file)),
    make("div", { class: "kernel" },
      make("span", { class: "name" }, breakable(kernel.name)),
      make("span", { class: "targets" }, targets.map((target) => statusButton(kernel, target)))),
  ]);
  byId("kernels").replaceChildren(make("div", {}, rows));
  byId("shown").textContent = `${kernels.length} of ${facts.kernels.length}`;
}

for (const [target, { ported, kernels }] of Object.entries(facts.totals)) {
  const meter = make("meter", { value: ported, max: kernels || 1 });
  byId("totals").append(make("div", {}, make("b", {}, target), ` ${ported} of ${kernels} kernels ported`, meter));
}
if (facts.causes.length) {
  const filterBy = (code) => () => {
    byId("search").value = code;
    showKernels();
  };
  const rows = facts.causes.map((cause) =>
    row("td", String(cause.kernels), make("button", { class: "refused", onclick: filterBy(cause.code) }, cause.code), cause.example.message));
  byId("causes").append(make("h2", {}, "Causes of refusal"), make("table", {}, row("th", "Kernels", "Code", "Most often"), rows));
}
const cells = facts.kernels.flatMap((kernel) => Object.values(kernel.targets));
const ofKernels = new Set(cells.flatMap((cell) => cell.diagnostics.map((d) => JSON.stringify(d))));
const others = facts.diagnostics.filter((d) => !ofKernels.has(JSON.stringify(d)));
if (others.length) byId("others").append(make("h2", {}, "Other messages"), ...others.map((d) => message(d, true)));
const counts = Object.keys(MARKS).map((status) => [status, cells.filter((cell) => cell.status === status).length]);
for (const [status, count] of counts.filter(([, count]) => count)) {
  const onclick = () => {
    byId("status").value = byId("status").value === status ? "" : status;
    showKernels();
  };
  byId("status").append(make("option", {}, status));
  byId("legend").append(make("button", { class: tone(status), onclick }, `${MARKS[status]} ${count} ${status}`));
}
byId("search").oninput = byId("status").onchange = showKernels;
showKernels();
Object.keys(MARKS).map((status) => byId("kernels").querySelector(`.${tone(status)}`)).find(Boolean)?.click();
