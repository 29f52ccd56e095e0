/** An amount of cents as people write it: 1050 is "$10.50". */
export function format(cents) {
  return `$${cents / 100}`;
}

/** What each person pays, in whole cents. */
export function split(cents, people) {
  return Array(people).fill(Math.floor(cents / people));
}
