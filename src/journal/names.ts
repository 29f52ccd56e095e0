import { randomBytes, randomInt } from 'node:crypto';

const MANNERS =
  'amber bay bold brave brisk calm clever dapple deft eager fair fleet gentle glad grey hardy honest jolly keen kind light lively loyal merry nimble proud quick quiet roan sharp sleek sorrel steady sure swift true warm wise'.split(
    ' ',
  );
const HORSES =
  'arab barb bronco brumby charger cob colt courser dale dun fell filly fjord foal hackney hunter jennet mare morgan mustang pacer paint palfrey pinto pony racer shire steed trotter welsh'.split(
    ' ',
  );

/** Two words to say aloud, and a tail that keeps branches from different machines apart. */
export function newRunId(): string {
  const pick = (words: string[]) => words[randomInt(words.length)];
  return `${pick(MANNERS)}-${pick(HORSES)}-${randomBytes(2).toString('hex')}`;
}

export function isRunId(text: string): boolean {
  return /^[a-z0-9][a-z0-9-]{2,62}$/.test(text);
}
