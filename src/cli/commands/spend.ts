import {
  readSpend,
  SPEND_GROUPS,
  type Spend,
  type SpendGroup,
  summed,
  totalOf,
} from '../../journal/spend.js';
import { messageOf, UsageError } from '../../util/errors.js';
import { formatUsd, localDay } from '../../util/format.js';
import { parseDuration } from '../../util/units.js';
import { visibleLine } from '../../util/visible.js';
import { alignColumns, print, printJson, progress, warn } from '../view/output.js';

interface Options {
  by: string;
  since: string;
  json?: boolean;
  csv?: boolean;
}

const UNKNOWN = '(unknown)';

export async function spend(options: Options): Promise<void> {
  const [groups, since] = [groupsIn(options.by), firstDay(options.since)];
  const all = await readSpend(process.env, since, (id, error) => warn(`${id}: ${messageOf(error)}`));
  const rows = summed(all, groups);
  if (options.json) printJson({ schemaVersion: 1, since, rows, total: totalOf(rows) });
  else if (options.csv) print(...csvLines(rows, groups));
  else if (rows.length > 0) print(...tableLines(rows, groups, since));
  else progress(`No run has called a model since ${since}.`);
}

function groupsIn(text: string): SpendGroup[] {
  const groups = text.split(',').map((word) => {
    const group = SPEND_GROUPS.find((it) => it === word.trim().toLowerCase());
    if (group) return group;
    throw new UsageError(
      `Spend cannot be grouped by "${word}".`,
      `Give one or more of ${SPEND_GROUPS.join(',')}.`,
    );
  });
  return [...new Set(groups)];
}

function firstDay(text: string): string {
  const ago = parseDuration(text);
  if (ago !== undefined) return localDay(Math.max(0, Date.now() - ago));
  const time = /^20\d\d-\d\d-\d\d$/.test(text) ? Date.parse(text) : Number.NaN;
  if (!Number.isNaN(time) && new Date(time).toISOString().startsWith(text)) return text;
  throw new UsageError(`--since ${text} is neither a date nor an age.`, 'Write it like 2030-01-31 or 7d.');
}

function tableLines(rows: Spend[], groups: SpendGroup[], since: string): string[] {
  const total = totalOf(rows);
  const figures = [
    ['CALLS', 'TOKENS', 'COST'],
    ...rows.map(({ calls, tokens, usd }) => [String(calls), tokens.toLocaleString('en'), formatUsd(usd)]),
  ];
  const widths = [0, 1, 2].map((column) => Math.max(...figures.map((cells) => cells[column]?.length ?? 0)));
  const names = [
    groups.map((group) => group.toUpperCase()),
    ...rows.map((row) => groups.map((group) => visibleLine(row[group] ?? UNKNOWN))),
  ];
  const toTheRight = (cells: string[] = []) =>
    cells.map((cell, column) => cell.padStart(widths[column] ?? 0));
  const notes = [
    `The total since ${since} is ${formatUsd(total.usd)}.`,
    total.estimatedUsd > 0 &&
      `${formatUsd(total.estimatedUsd)} of it is estimated, for calls that reported no usage.`,
    total.notionalUsd > 0 &&
      `${formatUsd(total.notionalUsd)} of it is the list price of calls that a subscription covered.`,
    rows.some((row) => groups.some((group) => row[group] === null)) &&
      `${UNKNOWN} is for runs that were removed, and for calls that a crash cut off.`,
  ];
  return [
    ...alignColumns(names.map((cells, at) => [...cells, ...toTheRight(figures[at])])),
    '',
    ...notes.filter((note) => note !== false),
  ];
}

function csvLines(rows: Spend[], groups: SpendGroup[]): string[] {
  const columns = [...groups, ...Object.keys(totalOf([]))] as (keyof Spend)[];
  return [columns.join(), ...rows.map((row) => columns.map((column) => csvField(row[column] ?? '')).join())];
}

/** A spreadsheet runs a cell that starts like a formula, and a sandbox chooses the model's name. */
function csvField(value: string | number): string {
  if (typeof value === 'number')
    return value.toLocaleString('en', { useGrouping: false, maximumFractionDigits: 9 });
  const text = visibleLine(value).replace(/^\s*[=+@-]/, "'$&");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
