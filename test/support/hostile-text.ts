import fc from 'fast-check';

const TRICKS = [
  ...[
    '\x1b[2J',
    '\x1b]8;;https://evil.test\x07',
    '\x9b',
    '\r',
    '\b',
    '\0',
    '\x85',
    '\n',
    '\n\n',
    '\t',
    ' ',
    '\xa0',
  ],
  ...['\u202e', '\u2066', '\u200b', '\u200d', '\ufeff', '\u2028', '\u{e0041}', '\ufe0f', '\ud83d', '👩', 'é'],
  ...[':', '::', '::error::', '#', '##', '[', '##[error]', '##vso[task.complete]', '\\'],
  ...[
    '`',
    '```',
    '````',
    '~~~',
    '@octocat',
    '/approve',
    '![x](https://evil.test/x)',
    '# ',
    '- ',
    '|',
    '*',
    '<!channel>',
  ],
  ...[
    '<script>window.owned=1</script>',
    '<img src=x onerror="window.owned=1">',
    '</pre>',
    '<!--',
    '"',
    "'",
    '&lt;',
  ],
];

/** Text made of what terminals, CI runners, Markdown and HTML act on. */
export const hostileText = fc
  .array(fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...TRICKS) }, fc.string({ unit: 'binary' })), {
    maxLength: 20,
    size: 'max',
  })
  .map((pieces) => pieces.join(''));

export const everyTrick = TRICKS.join('');

/** What is left in `text` that a terminal or a CI runner would act on, or that a reader could not see. */
export function liveIn(text) {
  const controls = [...text].filter(
    (it) =>
      /[\p{Cc}\p{Cs}\u2028\u2029\u200b\u202a-\u202e\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/u.test(it) &&
      !'\n\t'.includes(it),
  );
  const commands = text
    .split('\n')
    .filter((line) => line.trimStart().startsWith('::') || /##(vso)?\[/.test(line));
  return [...controls, ...commands];
}
