"use strict";
const { served, labels, pairs } = JSON.parse(document.getElementById("data").textContent);
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const comment = one("#comment");
const unsent = new Set();
let step = 0;
let view = "outputs";
let sendTimer;

// Every keystroke goes to the browser's storage at once, and to the server a moment later.

function recall(pair) {
  let local = null;
  try {
    local = JSON.parse(localStorage.getItem(`upper-review-${pair.id}`));
  } catch {
    // Storage may be switched off.
  }
  pair.note ??= { vote: null, comment: "", edited: 0 };
  if (local && local.edited > pair.note.edited) {
    pair.note = local;
    unsent.add(pair);
  }
}

function change(values) {
  const pair = pairs[step];
  pair.note = { ...pair.note, ...values, edited: Math.max(Date.now(), pair.note.edited + 1) };
  let remembered = true;
  try {
    localStorage.setItem(`upper-review-${pair.id}`, JSON.stringify(pair.note));
  } catch {
    remembered = false;
  }
  unsent.add(pair);
  if (served) {
    report("Saving…");
    sendSoon(250);
  } else if (remembered) {
    report("Kept in this browser. Save it from the summary.");
  } else {
    report("This browser keeps nothing. Save from the summary before you leave.", true);
  }
  draw();
}

function notesOf(chosen) {
  const notes = {};
  for (const pair of chosen) {
    notes[pair.id] = { ...pair.note, comment: pair.note.comment.toWellFormed?.() ?? pair.note.comment };
  }
  return JSON.stringify({ notes }, null, 1);
}

function sendSoon(milliseconds) {
  clearTimeout(sendTimer);
  sendTimer = setTimeout(() => send("notes"), milliseconds);
}

async function send(route) {
  clearTimeout(sendTimer);
  const sent = new Map([...unsent].map((pair) => [pair, pair.note]));
  try {
    const response = await fetch(route, { method: "POST", body: notesOf(sent.keys()) });
    const answer = await response.text();
    if (!response.ok) throw new Error(answer);
  } catch (error) {
    report(`Not saved (${error.message}). Is upper still running? The summary can save a file.`, true);
    one("#download").hidden = false;
    sendSoon(3000);
    return false;
  }
  for (const [pair, note] of sent) {
    if (pair.note === note) unsent.delete(pair);
  }
  if (!unsent.size) report("Saved");
  return true;
}

function report(text, failed = false) {
  one("#saved").textContent = text;
  one("#saved").classList.toggle("failed", failed);
}

async function finish() {
  if (await send("finish")) {
    one("#closing").textContent = "All is saved. Close this page and go back to upper.";
    one("#finish").hidden = true;
  } else {
    one("#closing").textContent = "upper did not answer. Save a file, and run: upper review --import FILE";
  }
}

function download() {
  const link = document.createElement("a");
  const edited = pairs.filter((pair) => pair.note.edited);
  link.href = URL.createObjectURL(new Blob([notesOf(edited)], { type: "application/json" }));
  link.download = "upper-feedback.json";
  link.click();
}

// Drawing

const versionOf = (choice) => pairs[step].sides[choice] ?? "tie";
const disagrees = (pair) => Boolean(pair.note.vote && pair.judge && pair.note.vote !== pair.judge);

function draw() {
  const pair = pairs[step];
  for (const section of all("main > section")) section.hidden = section.id !== view;
  for (const tab of all("[data-view]")) tab.setAttribute("aria-current", tab.dataset.view === view);
  all("article").forEach((article, index) => (article.hidden = index !== step));
  all(".steps button").forEach((button, index) => {
    button.setAttribute("aria-current", index === step);
    button.classList.toggle("answered", Boolean(pairs[index].note.vote || pairs[index].note.comment));
  });
  one(".votes").hidden = !pair.sides.B;
  for (const button of all("[data-vote]")) {
    button.setAttribute("aria-pressed", versionOf(button.dataset.vote) === pair.note.vote);
  }
  for (const side of all("article:not([hidden]) .side")) {
    side.classList.toggle("chosen", versionOf(side.dataset.letter) === pair.note.vote);
  }
  if (comment.value !== pair.note.comment) comment.value = pair.note.comment;
  one("#previous").disabled = step === 0;
  if (view === "summary") drawSummary();
}

function drawSummary() {
  for (const version of ["new", "tie", "old"]) {
    one(`#count-${version}`).textContent = pairs.filter((pair) => pair.note.vote === version).length;
  }
  one("#count-differ").textContent = pairs.some((pair) => pair.judge) ? pairs.filter(disagrees).length : "-";
  all(".rows li").forEach((row, index) => drawRow(row, pairs[index]));
}

// The versions and the judge's view stay hidden until the author has voted.
function drawRow(row, pair) {
  const verdicts = [];
  if (pair.note.vote) verdicts.push(`You chose: ${labels[pair.note.vote]}.`);
  if (pair.note.vote && pair.judge) verdicts.push(`The judge: ${labels[pair.judge]}.`);
  if (pair.note.vote) verdicts.push(`A was ${labels[pair.sides.A]}.`);
  if (!pair.note.vote && pair.sides.B) verdicts.push("No vote yet.");
  if (pair.handled && pair.handled === pair.note.comment.trim()) verdicts.push("A fix has dealt with this comment.");
  one(".verdicts", row).textContent = verdicts.join(" ");
  one(".reason", row)?.toggleAttribute("hidden", !pair.note.vote);
  one("blockquote", row).textContent = pair.note.comment;
  one("blockquote", row).hidden = !pair.note.comment;
  row.classList.toggle("differs", disagrees(pair));
}

// Moving and voting

function show(nextView, nextStep = step) {
  view = nextStep >= pairs.length ? "summary" : nextView;
  step = Math.min(Math.max(nextStep, 0), pairs.length - 1);
  history.replaceState(null, "", `#${view}-${step + 1}`);
  draw();
  scrollTo(0, 0);
}

function vote(choice) {
  if (view !== "outputs" || !pairs[step].sides.B) return;
  const version = versionOf(choice);
  change({ vote: pairs[step].note.vote === version ? null : version });
}

function toggle(other) {
  if (document.getElementById(other)) show(view === other ? "outputs" : other);
}

const forward = () => show("outputs", step + 1);
const back = () => show("outputs", view === "outputs" ? step - 1 : step);
const keys = {
  1: () => vote("A"),
  2: () => vote("tie"),
  3: () => vote("B"),
  ArrowRight: forward,
  ArrowLeft: back,
  j: forward,
  k: back,
  c: () => comment.focus(),
  d: () => toggle("diff"),
  s: () => toggle("summary"),
};

document.addEventListener("keydown", (event) => {
  if (event.target === comment) {
    if (event.key === "Escape" && !event.isComposing) comment.blur();
  } else if (Object.hasOwn(keys, event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    keys[event.key]();
  }
});
comment.addEventListener("input", () => change({ comment: comment.value }));
for (const button of all("[data-view]")) button.onclick = () => show(button.dataset.view);
for (const button of all("[data-step]")) button.onclick = () => show("outputs", Number(button.dataset.step));
for (const button of all("[data-vote]")) button.onclick = () => vote(button.dataset.vote);
one("#previous").onclick = back;
one("#next").onclick = forward;
one("#download").onclick = download;
one("#finish")?.addEventListener("click", finish);
addEventListener("pagehide", () => served && unsent.size && navigator.sendBeacon("notes", notesOf(unsent)));

pairs.forEach(recall);
const place = /^#(outputs|diff|summary)-(\d+)$/.exec(location.hash);
if (place && document.getElementById(place[1])) show(place[1], Number(place[2]) - 1);
else draw();
if (served && unsent.size) send("notes");
