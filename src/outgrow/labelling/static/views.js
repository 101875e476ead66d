// The parts of the page that only show something: a row, an answer, the progress and the verdicts.

import { $, capital, count, fill, make, say, spelt, warn } from "./dom.js";

const SHORT = 24, BRIEF = 280; // characters of a cell that shares a line, and of a row that is set in large type
const SIDE = /[_ .-]?(a|b|1|2|left|right)$/i;

function picture(card, at, alt) {
  const image = make("img", { src: `cards/${card.name}/${at}`, alt });
  image.onerror = () => image.replaceWith(make("span", { className: "small" }, "This image cannot be read."));
  image.onload = () => image.classList.toggle("tiny", image.naturalWidth < 100);
  return image;
}

/** A row's cells under their names. Two whose names differ only in their end, as answer_a and answer_b, share a line. */
export function cells(card) {
  const stems = [...card.images, ...card.texts.map(([name]) => name)].map((name) => name.replace(SIDE, ""));
  const cell = (name, size, content) => {
    const isPaired = stems.filter((stem) => stem === name.replace(SIDE, "")).length === 2;
    return make("section", { className: isPaired ? "half" : size }, make("h3", {}, name), content);
  };
  const length = card.texts.reduce((sum, [, text]) => sum + text.length, 0);
  const size = (text) => (text.length <= SHORT && stems.length > 1 ? "short" : length <= BRIEF ? "large" : "");
  return [
    ...card.images.map((name, at) => cell(name, "", picture(card, at, `The image in ${name}`))),
    ...card.texts.map(([name, text]) => cell(name, size(text), make("p", { dir: "auto" }, text))),
  ];
}

export const answerOf = (card) => (card.label === null ? "skipped" : spelt(card.label));

/** One of the last answers, as a button that opens its row again. */
export function recent(card, isOpen, onclick) {
  return make("li", {}, make(
    "button",
    { onclick, ariaCurrent: String(isOpen) },
    card.images.length && picture(card, 0, ""),
    make("span", { className: "excerpt", dir: "auto" }, card.excerpt),
    make("bdi", { className: card.label === null ? "tag none" : "tag" }, answerOf(card)),
  ));
}

export function showProgress({ title, done, goal, labelled, skipped }) {
  const extras = [labelled > done && `${labelled.toLocaleString("en")} in all`, skipped && `${skipped} skipped`];
  document.title = `${done} of ${goal} · outgrow label`;
  say("title", title);
  say("count", [`${done} of ${goal}`, done >= goal && "goal reached", ...extras].filter(Boolean).join(" · "));
  Object.assign($("progress"), { max: goal, value: done });
  $("standing").classList.toggle("reached", done >= goal);
  $("finish").classList.toggle("primary", done >= goal);
}

const withoutOutcome = (sentence) => capital(sentence.replace(/^\w+: /, ""));

export function showVerdict({ verdict, fitting, failure, unfitted }) {
  say("outcome", capital(verdict.outcome));
  $("outcome").className = `badge ${verdict.outcome}`;
  say("sentence", withoutOutcome(verdict.sentence));
  fill("notes", verdict.notes, () => verdict.notes.map((note) => make("li", {}, note)));
  const waiting = unfitted ? `${count(unfitted, "answer")} since the last fit.` : "The fit has every answer.";
  say("fit", fitting ? "Refitting. You can keep going." : waiting);
  $("fit").classList.toggle("busy", fitting);
  warn("failure", failure && `The last refit failed, and every answer is saved. ${failure}`);
}

/** The last screen: while the outputs are written, and then with the verdicts. */
export function showEnd(state) {
  $("work").hidden = $("finish").hidden = !($("end").hidden = false);
  say("end-title", state ? `Done: ${count(state.done, "label")} in this sitting` : "Writing the outputs");
  const verdicts = Object.entries(state?.finished.verdict ?? {}).map(([name, { outcome, sentence }]) => make(
    "section",
    {},
    make("div", { className: "top" }, make("h3", {}, `The ${name}`), make("span", { className: `badge ${outcome}` }, capital(outcome))),
    make("p", {}, withoutOutcome(sentence)),
  ));
  const note = state
    ? `Wrote ${state.finished.files.join(", ")} in ${state.folder}. You can close this tab.`
    : "Every answer is saved. One last fit takes them all in.";
  $("end-body").replaceChildren(...verdicts, make("p", { className: state ? "small" : "small busy" }, note));
  $("end-title").focus();
}
