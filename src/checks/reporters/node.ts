import { z } from 'zod';
import { parseJson } from '../../util/json.js';
import { addTest, type Suite } from '../ids/suite.js';
import type { Reporter } from './types.js';

/** node:test, Jest, Vitest, Mocha and Playwright. */
export const node: Reporter = {
  hooks: ['node.sh', 'preload.cjs', 'vitest.mjs', 'playwright.cjs'],
  before: '. "$here/node.sh"',
  results: { file: 'results.jsonl', read: readRecorded },
};

const entry = z.object({
  runner: z.enum(['node', 'jest', 'vitest', 'mocha', 'playwright', 'tap']),
  id: z.string().optional(),
  state: z.enum(['passed', 'failed', 'skipped']).optional(),
  failure: z.string().optional(),
});

const DAMAGED: Suite = { runner: 'unknown', tests: [], fault: 'the record of the tests is damaged' };

/** Reads what hooks/preload.cjs wrote down. */
export function readRecorded(text: string): Suite[] {
  const suites = new Map<string, Suite>();
  for (const line of text.split('\n').filter(Boolean)) {
    const recorded = entry.safeParse(parseJson(line)).data;
    if (!recorded) return [...suites.values(), DAMAGED];
    const { runner, id, state, failure } = recorded;
    const suite = suites.get(runner) ?? { runner, tests: [] };
    suites.set(runner, suite);
    if (id !== undefined && state) addTest(suite.tests, id, state, failure);
  }
  return [...suites.values()];
}
