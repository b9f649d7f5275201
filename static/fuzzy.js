// How well a query matches some fields. Each word matches on its own, in whichever field suits it best.

/**
 * 0 unless every word matches. Earlier fields count for more.
 * @param {string} query
 * @param {string[]} fields
 */
export function score(query, fields) {
  const texts = fields.map(plain);
  const words = plain(query).split(/\s+/).filter(Boolean);
  const scores = words.map((word) => Math.max(...texts.map((text, rank) => match(word, text) / (1 + rank / 4))));
  return scores.includes(0) ? 0 : scores.reduce((sum, each) => sum + each, 0);
}

/** @param {string} text */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * @param {string} word
 * @param {string} text
 */
function match(word, text) {
  const at = text.indexOf(word);
  if (at === 0) return 3 + word.length / text.length;
  if (at > 0) return /[\p{L}\p{N}]/u.test(text[at - 1]) ? 2 : 2.5;
  // Scattered over a whole path, almost any letters can be found.
  const parts = word.includes("/") ? [text] : text.split("/");
  return Math.max(...parts.map((part) => scattered(word, part)));
}

/**
 * Up to 1, for the word's letters in order and close together.
 * @param {string} word
 * @param {string} text
 */
function scattered(word, text) {
  let end = 0;
  for (const letter of word) {
    end = text.indexOf(letter, end) + 1;
    if (end === 0) return 0;
  }
  return word.length / (end - text.indexOf(word[0]));
}
