// Elements are made here, and text enters them only as text.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

/** Set an element's text. Leaving the same text alone keeps a screen reader from repeating it. */
export function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

/** Show a message, or hide its element if there is none. */
export function warn(id, text) {
  say(id, text);
  $(id).hidden = !text;
}

const drawn = new Map();

/** Fill an element with what `build` makes, unless it already shows this `value`. Says whether it was filled. */
export function fill(id, value, build) {
  if (drawn.get(id) === JSON.stringify(value)) return false;
  drawn.set(id, JSON.stringify(value));
  const focused = [...$(id).querySelectorAll("button")].indexOf(document.activeElement);
  $(id).replaceChildren(...build());
  $(id).querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  return true;
}

export const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** A label as it is shown: the grade 2.0 is 2. */
export const spelt = (label) => String(label).replace(/^(-?\d+)\.0$/, "$1");
