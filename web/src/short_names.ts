// Only the browser knows how wide a bar is, so it shortens names itself, in the same way as profile/query/names.cpp. The cases in
// tests/fixtures/short_names.json check that the two agree.

const DEEPEST_KEPT = 3;
const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;

const widthOf = (letter: string) => letter < '\u0300' ? 1 : /\p{Mn}/u.test(letter) ? 0 : WIDE.test(letter) ? 2 : 1;
const columnsOf = (text: string) => [...text].reduce((sum, letter) => sum + widthOf(letter), 0);

function firstColumns(letters: string[], columns: number): string[] {
  let used = 0;
  const end = letters.findIndex(letter => (used += widthOf(letter)) > columns);
  return end < 0 ? letters : letters.slice(0, end);
}

/** Replaces template arguments nested more than `keptDepth` deep. The `<` of an operator or of `<module>` does not count as a bracket. */
function withoutTemplates(name: string, keptDepth: number): string {
  let [text, depth] = ['', 0];
  for (const {0: part, index} of name.matchAll(/operator[<=>]+|->|[^]/g)) {
    if (part === '<' && (depth > 0 || !'. '.includes(name.charAt(index - 1))) && depth++ === keptDepth) text += '<…>';
    if (depth <= keptDepth) text += part;
    if (part === '>' && depth > 0) depth--;
  }
  return text;
}

/** Shortens a name to at most this many columns. Template arguments are removed first, innermost first, and then the middle. */
export function shortened(name: string, columns: number): string {
  let text = name;
  for (let depth = DEEPEST_KEPT; depth >= 0 && columnsOf(text) > columns; depth--) text = withoutTemplates(name, depth);
  if (columnsOf(text) <= columns) return text;
  const start = firstColumns([...text], Math.floor(columns / 3)).join('');
  return `${start}…${firstColumns([...text].reverse(), columns - columnsOf(start) - 1).reverse().join('')}`;
}
