import type { CommitStatus, ForgeClient, LineComment } from '../forges/forge.js';
import { keyOf, marked } from '../forges/own.js';
import { writersAmong } from '../forges/writers.js';
import { checksAtHead } from '../journal/record.js';
import type { RunState } from '../journal/state.js';
import { isSuccess } from '../journal/status.js';
import { type DiffLine, type FileDiff, linesOfKind } from '../review/diff/parse.js';
import type { Finding } from '../review/findings/types.js';
import { markdownFinding } from '../review/markdown.js';
import { plural } from '../util/format.js';
import { sha256 } from '../util/hash.js';

/** What roundpen says on a pull request beside its description. */

const MAX_COMMENTS = 20;

/** The riskiest findings that have a place in the change. Each has a key that survives a move to another line. */
export function lineComments(findings: Finding[], files: FileDiff[], allowed: string[]): LineComment[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const seen = new Map<string, number>();
  const comments = findings.flatMap((finding) => {
    const file = byPath.get(finding.file ?? '');
    const line = file && placeFor(finding, file);
    if (!line) return [];
    const about = JSON.stringify([
      finding.kind,
      file.path,
      finding.evidence ?? '',
      finding.line && line.text.trim(),
    ]);
    seen.set(about, (seen.get(about) ?? 0) + 1);
    const key = sha256(`${about} ${seen.get(about)}`).slice(0, 16);
    return { path: file.path, line: line.after, body: marked(key, markdownFinding(finding, allowed)) };
  });
  return comments.slice(0, MAX_COMMENTS);
}

/** Every forge can place a comment on an added line. A finding about a whole file goes on its first. */
function placeFor({ line }: Finding, file: FileDiff): DiffLine | undefined {
  if (!line) return linesOfKind(file, 'added')[0];
  const hunk = file.hunks.find(({ lines }) => lines.some(({ after }) => after === line));
  const distance = ({ after }: DiffLine) => Math.abs(after - line);
  return hunk?.lines.filter(({ kind }) => kind === 'added').sort((a, b) => distance(a) - distance(b))[0];
}

/**
 * Posts the comments and the summary that the pull request does not have yet, as one review. Returns how many
 * comments were placed, and how many could not be.
 */
export async function postReview(
  forge: ForgeClient,
  pull: number,
  { commit, comments, summary }: { commit: string; comments: LineComment[]; summary?: string },
): Promise<{ placed: number; refused: number }> {
  const said = comments.length > 0 || summary ? await keysOn(forge, pull) : new Set();
  const fresh = comments.filter(({ body }) => !said.has(keyOf(body)));
  const key = summary ? commit : `findings-${commit}`;
  if (said.has(key) || (!summary && fresh.length === 0)) return { placed: 0, refused: 0 };
  const body = summary ?? `roundpen has ${plural(fresh.length, 'finding')} on lines of this change.`;
  const refused = await forge.review(pull, { commit, body: marked(key, body), comments: fresh });
  return { placed: fresh.length - refused.length, refused: refused.length };
}

/** Anyone can write a key, and so hide a finding. It counts only from a writer, or from a bot such as a CI job's. */
async function keysOn(forge: ForgeClient, pull: number): Promise<Set<string | undefined>> {
  const keyed = (await forge.comments(pull)).filter(({ body }) => keyOf(body));
  const people = keyed.filter(({ isBot }) => !isBot).map(({ author }) => author);
  const { writers } = await writersAmong(forge, people);
  return new Set(keyed.filter((it) => it.isBot || writers.has(it.author)).map(({ body }) => keyOf(body)));
}

/** The commit status for a run's head. A run with no checks, or one that did not finish, has earned no green mark. */
export function statusOf(state: RunState): CommitStatus | undefined {
  const checks = checksAtHead(state);
  const passing = checks.filter(({ passed }) => passed).length;
  const passed = passing === checks.length;
  if (checks.length === 0 || (passed && !isSuccess(state.status))) return undefined;
  const where = state.imported ? 'on the machine that exported the run' : 'in a fresh sandbox';
  return {
    passed,
    description: `${passing} of ${plural(checks.length, 'check')} passed ${where} (${state.status})`,
  };
}
