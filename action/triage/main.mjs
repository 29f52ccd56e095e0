// The job that may write to an issue. The event picks the issue and the workflow the labels: the result can widen neither.
import { join } from 'node:path';
import { z } from 'zod';
import { UsageError } from '../../dist/errors.js';
import { openGitHub } from '../../dist/github/client.js';
import { parseProject } from '../../dist/github/project.js';
import { fence } from '../../dist/review/markdown.js';
import { visibleLine } from '../../dist/text/visible.js';
import { input, inputLines, readEvent, readJson, step } from '../lib/job.mjs';

const ISSUE = '/repos/{owner}/{repo}/issues/{number}';
const MARK = '<!-- roundpen triage -->';
const PAGE = 100;

const triage = z.object({ labels: z.array(z.string()), comment: z.string() });
const comments = z.array(
  z.object({ id: z.number(), body: z.string().nullish(), user: z.object({ type: z.string() }).nullable() }),
);

await step(async () => {
  const event = readEvent();
  const number = (event.issue ?? event.pull_request)?.number;
  if (!number) throw new UsageError('This event has no issue.', 'Start the workflow with `on: issues`.');
  const result = triage.safeParse(readJson(join(input('dir'), 'run.json')).result).data;
  if (!result) {
    throw new UsageError(
      "The run's result is not { labels, comment }, so nothing was posted.",
      'Give the loop that `output` schema, as examples/loops/triage.yaml does.',
    );
  }

  const issue = { ...parseProject(process.env.GITHUB_REPOSITORY), number };
  const github = await openGitHub({ ...process.env, GH_TOKEN: input('token') });
  try {
    await addLabels(github, issue, result.labels);
    if (result.comment.trim()) await keepOneComment(github, issue, result.comment);
  } finally {
    await github.close();
  }
});

async function addLabels(github, issue, wanted) {
  const labels = inputLines('labels').filter((label) => wanted.includes(label));
  const refused = wanted.filter((label) => !labels.includes(label));
  if (refused.length > 0) console.log(visibleLine(`Left out, as not allowed: ${refused.join(', ')}`));
  if (labels.length > 0) await github.call(`POST ${ISSUE}/labels`, { ...issue, labels }, z.unknown());
}

async function keepOneComment(github, { number, ...project }, text) {
  const body = `${MARK}\nAn agent read this, and wrote the following. Nobody has checked it.\n\n${fence(text)}\n`;
  const id = await earlierComment(github, { ...project, number });
  await (id
    ? github.call('PATCH /repos/{owner}/{repo}/issues/comments/{id}', { ...project, id, body }, z.unknown())
    : github.call(`POST ${ISSUE}/comments`, { ...project, number, body }, z.unknown()));
}

/** Anyone can write the mark, so only a bot's comment counts. */
async function earlierComment(github, issue) {
  for (let page = 1; ; page++) {
    const found = await github.call(`GET ${ISSUE}/comments`, { ...issue, page, per_page: PAGE }, comments);
    const own = found.find(({ user, body }) => user?.type === 'Bot' && body?.startsWith(MARK));
    if (own || found.length < PAGE) return own?.id;
  }
}
