// The labelling page. The server holds all that matters: each reply is the whole state, which is then shown.

import { FEW, offer } from "./choices.js";
import { $, count, fill, make, say, spelt, warn } from "./dom.js";
import { answerOf, cells, recent, showEnd, showProgress, showVerdict } from "./views.js";

const POLL_MS = 1000;
const field = $("field");

let state = null;
let editing = null; // an answered card that is open again
let isNaming = false; // whether the field for a new class is open
let choices = [], selected = -1;
let isBusy = false; // keys do nothing until the next row shows, so no row is answered unseen
let sent = 0; // requests for a change so far: a poll that was overtaken by one is dropped
let instructionsSeen = "";

const current = () => editing ?? state.card;
const isNumber = () => !state.classes.length;
const isTyping = () => isNumber() || isNaming || state.classes.length > FEW;

/** The server's reply, or null if there is none. */
async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(path, options).then((response) => response.json()).catch(() => null);
  $("offline").hidden = Boolean(reply) || Boolean(state?.finished);
  return reply;
}

/** Ask for a change, and show what comes of it. Says whether it was made. */
async function send(path, body = {}) {
  if (isBusy) return false;
  [isBusy, sent] = [true, sent + 1];
  const reply = await ask(path, { turn: state.turn, ...body });
  isBusy = false;
  warn("problem", reply ? (reply.error ?? "") : "That did not reach outgrow, and may not be saved.");
  if (reply) receive(reply);
  return Boolean(reply) && !reply.error;
}

async function poll() {
  if (isBusy || state?.finished) return;
  const before = sent, reply = await ask("state");
  if (!reply || before !== sent) return;
  if (state && reply.turn !== state.turn) warn("problem", "Another tab has moved on. This is where the labelling stands.");
  receive(reply);
}

function receive(reply) {
  if (reply.turn !== state?.turn) [editing, isNaming, field.value] = [null, false, ""];
  state = reply;
  show();
}

const answer = (label) => current() && send("answer", { card: current().name, label });
const skip = () => current() && send("skip", { card: current().name });
const undo = () => (editing ? leave() : state.recent.length && send("undo"));

async function reopen(name) {
  [editing, isNaming, field.value] = [await ask(`cards/${name}`), false, ""];
  show();
}

function leave() {
  if (!field.value && !isNaming) editing = null;
  [isNaming, field.value] = [false, ""];
  warn("problem", "");
  show();
}

function nameClass() {
  isNaming = true;
  show();
  field.focus();
}

function show() {
  showProgress(state);
  if (state.finished) return showEnd(state);
  const card = current(), [last] = state.recent;
  $("work").hidden = $("finish").hidden = !($("end").hidden = true);
  showVerdict(state);
  showControls(card);
  say("instructions", state.instructions);
  say("last", !last ? "" : last.label === null ? "Skipped" : `Saved: ${answerOf(last)}`);
  $("history").hidden = !last;
  fill("recent", [state.recent, editing?.name], () =>
    state.recent.map((each) => recent(each, each.name === editing?.name, () => reopen(each.name))));
  const empty = make("p", {}, "No row is left to label. Finish to write the outputs.");
  if (fill("card", card?.name ?? null, () => (card ? cells(card) : [empty])) && $("draft").hidden) {
    for (const scrolled of [window, $("card")]) scrolled.scrollTo(0, 0);
    (isTyping() && card ? field : $("card")).focus({ preventScroll: true });
  }
}

function showControls(card) {
  const disputed = card?.disputed.length ? `This row was labelled ${card.disputed.map(spelt).join(" and ")}. Decide which is true.` : "";
  say("why", editing ? `Changing an earlier answer: ${answerOf(editing)}. ${disputed}` : disputed);
  $("context").hidden = !editing && !disputed;
  $("leave").hidden = !editing;
  $("typed").hidden = !card || !isTyping();
  $("save").hidden = !isNumber();
  $("other").hidden = !card || !state.open || isTyping();
  $("skip").disabled = !card;
  $("undo").disabled = !state.recent.length;
  const purpose = isNaming ? "Name the new class" : `Type to find ${state.open ? "or add " : ""}a class`;
  field.ariaLabel = field.placeholder = isNumber() ? "Type the number" : purpose;
  showChoices(card);
}

function showChoices(card) {
  const offered = card && !isNumber() ? offer(state, field.value, isTyping()) : { choices: [], more: 0 };
  const marked = [...(card?.disputed ?? []), editing?.label].map(spelt);
  const button = ({ label, key, isNew }) => make(
    "button",
    { onclick: () => answer(label), ariaKeyShortcuts: key ?? null, className: marked.includes(spelt(label)) ? "given" : "" },
    key && make("kbd", { ariaHidden: "true" }, key.toUpperCase()),
    make("bdi", {}, isNew ? `Add “${label}” as a new class` : spelt(label)),
  );
  choices = offered.choices;
  $("choices").className = isTyping() && !isNumber() ? "many" : "";
  const note = offered.more ? `and ${count(offered.more, "other")}` : card && !isNumber() && !choices.length && "No class matches.";
  const build = () => [...choices.map(button), ...(note ? [make("span", { className: "small" }, note)] : [])];
  // A new class is never chosen unasked, since a slip of the finger would make one.
  if (fill("choices", [offered, marked, field.value, card?.name], build)) {
    select(field.value.trim() && choices.length && (isNaming || !choices[0].isNew) ? 0 : -1);
  }
}

/** Mark the choice that Enter takes. */
function select(at) {
  selected = at;
  $("choices").querySelectorAll("button").forEach((button, place) => {
    button.ariaCurrent = String(place === at);
    if (place === at) button.scrollIntoView({ block: "nearest" });
  });
  field.ariaDescription = at < 0 ? null : `Enter chooses ${choices[at].label}`;
}

function submit(event) {
  event.preventDefault();
  if (isNumber()) return field.value.trim() && answer(field.value);
  return selected >= 0 ? answer(choices[selected].label) : field.value.trim() && choices.length && select(0);
}

/** What a key does here, if anything. */
function actionFor({ key, code, ctrlKey, metaKey, altKey, target }) {
  const isWriting = target === field && field.value !== "";
  if (ctrlKey || metaKey || altKey) return key === "z" && !altKey && !isWriting && undo;
  const keyed = (pressed) => choices.find((each) => each.key && each.key === pressed);
  // On some keyboards the row of digits types other characters.
  const choice = keyed(key.toLowerCase()) ?? (target !== field && keyed(code.replace("Digit", "")));
  if (choice) return () => answer(choice.label);
  const step = (by) => target === field && choices.length && (() => select(Math.min(Math.max(selected + by, 0), choices.length - 1)));
  const turn = (by) => target === field && (() => $("card").scrollBy(0, by * $("card").clientHeight));
  return {
    PageDown: turn(0.8),
    PageUp: turn(-0.8),
    Escape: leave,
    ArrowLeft: !isWriting && undo,
    ArrowRight: !isWriting && skip,
    ArrowDown: step(1),
    ArrowUp: step(-1),
    "/": !$("other").hidden && nameClass,
  }[key];
}

addEventListener("keydown", (event) => {
  if (!state || $("work").hidden || event.isComposing || event.target === $("draft")) return;
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    if (!event.repeat || /Up|Down/.test(event.key)) action(); // a held key must not answer rows that nobody has read
  } else if (isTyping() && /^\S$/.test(event.key) && !event.ctrlKey && !event.metaKey) {
    field.focus();
  }
});

async function toggleInstructions() {
  const isOpening = $("draft").hidden;
  const isSaved = !isOpening && (await send("instructions", { text: $("draft").value, was: instructionsSeen }));
  instructionsSeen = state.instructions;
  if (isOpening) $("draft").value = state.instructions;
  $("instructions").hidden = !($("draft").hidden = isSaved);
  say("instruct", isSaved ? "Edit" : "Save");
  (isSaved ? $("card") : $("draft")).focus();
}

async function finish() {
  if (!$("draft").hidden) await toggleInstructions();
  if (isBusy || !$("draft").hidden) return;
  showEnd(null);
  if (!(await send("finish"))) show();
}

field.oninput = () => showChoices(current());
$("typed").onsubmit = submit;
$("draft").addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) toggleInstructions();
});
for (const [id, onclick] of Object.entries({ undo, skip, leave, finish, other: nameClass, instruct: toggleInstructions })) {
  $(id).onclick = () => onclick();
}
addEventListener("focus", poll);
setInterval(poll, POLL_MS);
poll();
