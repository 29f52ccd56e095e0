import fc from 'fast-check';

/** FUZZ_SEED and FUZZ_RUNS make a different or a longer search. */
export const seed = Number(process.env.FUZZ_SEED ?? 1);
export const seeded = { seed, numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

/** Text of a grammar's own pieces, which gets further into a parser than random characters do. */
export function madeOf(...pieces) {
  return fc.array(fc.constantFrom(...pieces)).map((some) => some.join(''));
}

/** A good text after a few slips: parts cut out, repeated from elsewhere, or typed over. */
export function damaged(whole) {
  const at = fc.noBias(fc.nat(whole.length));
  const typed = fc.oneof(
    fc.constantFrom('', ...'\n\r\t\0 -:,#&*!|"\'{}[]\\', 'null', '1e999'),
    at.map((from) => whole.slice(from, from + 12)),
  );
  return fc
    .array(fc.tuple(at, fc.nat(8), typed), { minLength: 1, maxLength: 3 })
    .map((slips) =>
      slips.reduce((text, [at, cut, typed]) => text.slice(0, at) + typed + text.slice(at + cut), whole),
    );
}
