import { existsSync, statSync } from 'node:fs';
import { type HostEnv, stateHome } from '../host/paths.js';
import { openLedger } from '../ledger/index.js';
import { tokensIn } from '../models/usage.js';
import { localDay } from '../util/format.js';
import { groupBy } from '../util/group-by.js';
import type { RunStarted } from './events.js';
import { runFiles } from './files.js';
import { isRunId } from './names.js';
import { JournalReader, startedIn } from './read.js';
import { runIds } from './runs.js';

export const SPEND_GROUPS = ['day', 'repository', 'loop', 'model'] as const;
export type SpendGroup = (typeof SPEND_GROUPS)[number];

const AMOUNTS = ['calls', 'tokens', 'usd', 'estimatedUsd', 'notionalUsd'] as const;

/** `estimatedUsd` and `notionalUsd` are parts of `usd`. */
export type Amounts = Record<(typeof AMOUNTS)[number], number>;

/** A group is null for spend whose run is gone. */
export type Spend = Partial<Record<SpendGroup, string | null>> & Amounts;

const DAY_MS = 86_400_000;
/** Less than this is lost to rounding, and was never spent. */
const TOLERANCE_USD = 1e-6;

/** What this state folder has spent from the local day `since` on: a row for each day, repository, loop and model. */
export async function readSpend(
  env: HostEnv,
  since: string,
  onUnreadable: (id: string, error: unknown) => void,
): Promise<Spend[]> {
  const rows: Spend[] = [];
  for (const id of runIds(env)) {
    if (!isRunId(id)) continue;
    const stat = statSync(runFiles(env, id).journal, { throwIfNoEntry: false });
    if (!stat || localDay(stat.mtimeMs) < since) continue;
    const calls = await callsIn(env, id).catch((error) => void onUnreadable(id, error));
    rows.push(...summed(calls ?? [], SPEND_GROUPS).filter(({ day }) => day && day >= since));
  }
  return summed([...rows, ...(await unaccounted(env, since, rows))], SPEND_GROUPS);
}

async function callsIn(env: HostEnv, id: string): Promise<Spend[]> {
  let calls: Spend[] = [];
  let run = { repository: '', loop: '' };
  // The daily cap counts a call on the day when its step began, and so does this.
  const days = new Map<string, string>();
  for await (const event of new JournalReader(runFiles(env, id).journal).events({ skim: true })) {
    if (event.type === 'run.started')
      run = { repository: event.repository.root, loop: await loopOf(env, event) };
    else if (event.type === 'step.started') days.set(event.step, localDay(Date.parse(event.at)));
    else if (event.type === 'run.imported') {
      // Another machine paid for the calls so far.
      calls = [];
      run.repository = event.repository.root;
    } else if (event.type === 'model' && days.has(event.step)) {
      // A workflow's journal repeats the calls of its stages, without their steps, so those are not counted twice.
      const { step, model, usage, usd, estimated, notional } = event;
      calls.push({
        ...run,
        day: days.get(step),
        model,
        calls: 1,
        tokens: tokensIn(usage),
        usd,
        estimatedUsd: estimated ? usd : 0,
        notionalUsd: notional ? usd : 0,
      });
    }
  }
  return calls;
}

/** A workflow's stage is counted under the workflow's own loop, while that run is kept. */
async function loopOf(env: HostEnv, { loop, parent }: RunStarted): Promise<string> {
  const journal = parent && isRunId(parent) ? runFiles(env, parent).journal : '';
  const first = existsSync(journal) ? await startedIn(journal) : undefined;
  return (first?.loop ?? loop).name;
}

/** What the ledger has and no journal does: runs that were removed, and calls that a crash cut off. */
async function unaccounted(env: HostEnv, since: string, rows: Spend[]): Promise<Spend[]> {
  const ledger = openLedger(stateHome(env));
  const byDay = groupBy(rows, ({ day }) => day);
  const today = Date.parse(localDay(Date.now()));
  const found: Spend[] = [];
  for (let time = Date.parse(since); time <= today; time += DAY_MS) {
    const day = new Date(time).toISOString().slice(0, 10);
    const [spent, known] = [await ledger.spent(`day/${day}`), totalOf(byDay.get(day) ?? [])];
    const [usd, tokens] = [spent.usd - known.usd, Math.max(0, spent.tokens - known.tokens)];
    if (usd > TOLERANCE_USD) found.push({ ...totalOf([]), day, usd, tokens });
  }
  return found;
}

/** One row for each combination of these groups, in their order. */
export function summed(rows: Spend[], groups: readonly SpendGroup[]): Spend[] {
  const keysOf = (row: Spend | undefined) => groups.map((group) => [group, row?.[group] ?? null]);
  return [...groupBy(rows, (row) => JSON.stringify(keysOf(row)))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, alike]) => ({ ...Object.fromEntries(keysOf(alike[0])), ...totalOf(alike) }));
}

export function totalOf(rows: Spend[]): Amounts {
  const sum = (amount: keyof Amounts) => Number(rows.reduce((all, row) => all + row[amount], 0).toFixed(9));
  return Object.fromEntries(AMOUNTS.map((amount) => [amount, sum(amount)])) as Amounts;
}
