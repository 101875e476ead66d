// Which classes are offered, and under which keys.

import { spelt } from "./dom.js";

/** Up to this many classes each have a key. More are found by typing. */
export const FEW = 10;
const MOST_SHOWN = 60;
const DIGITS = [..."1234567890"], LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

/** A class of one character is its own key. The others take digits, or letters beside those and beside numbers. */
function keysOf(classes) {
  const names = classes.map((label) => spelt(label).toLowerCase());
  const own = names.map((name, at) => (/^[a-z0-9]$/.test(name) && names.indexOf(name) === at ? name : null));
  if (!names.some((name) => /^([a-z]|[-+]?[\d.]+)$/.test(name))) return DIGITS;
  const free = LETTERS.filter((key) => !own.includes(key));
  return own.map((key, at) => key ?? free.splice(Math.max(free.indexOf(names[at][0]), 0), 1)[0]);
}

/** The classes that hold every typed word: the exact one first, then those that start so. */
function matching(classes, typed) {
  const query = folded(typed), words = query.split(/\s+/);
  const rank = (label) => (folded(spelt(label)) === query ? 0 : folded(label).startsWith(query) ? 1 : 2);
  return classes.filter((label) => words.every((word) => folded(label).includes(word))).sort((a, b) => rank(a) - rank(b));
}

/** The choices for what has been `typed`, as {label, key, isNew}, and how many `more` match. */
export function offer({ classes, open }, typed, isTyping) {
  if (!isTyping) {
    const keys = keysOf(classes);
    return { choices: classes.map((label, at) => ({ label, key: keys[at] })), more: 0 };
  }
  const found = matching(classes, typed);
  // A digit is typed like any other character if it may be part of a name.
  const keys = classes.length <= FEW || classes.some((label) => /\d/.test(label)) || !found.length ? [] : DIGITS;
  const choices = found.slice(0, MOST_SHOWN).map((label, at) => ({ label, key: keys[at] }));
  if (open && typed.trim() && !found.some((label) => folded(spelt(label)) === folded(typed))) {
    choices.push({ label: typed.trim(), isNew: true });
  }
  return { choices, more: Math.max(found.length - MOST_SHOWN, 0) };
}
