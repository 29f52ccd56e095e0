// The job that may write to an issue. The event picks the issue and the workflow lists the labels, so the
// agent's result cannot reach any other.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getInput } from '@actions/core';
import { z } from 'zod';
import { type Api, openApi } from '../forges/github/api.js';
import { account } from '../forges/github/schemas.js';
import { fence } from '../review/markdown.js';
import { UsageError } from '../util/errors.js';
import { visibleLine } from '../util/visible.js';
import { inputLines, readEvent, runnerVariable, step } from './job.js';

const MARKER = '<!-- roundpen triage -->';

const record = z.object({ result: z.object({ labels: z.array(z.string()), comment: z.string() }) });
const comment = z.object({ id: z.number(), body: z.string().nullish(), user: account.partial().nullable() });

await step(async () => {
  const event = readEvent();
  const issue = (event.issue ?? event.pull_request)?.number;
  if (!issue) throw new UsageError('This event has no issue.', 'Start the workflow with `on: issues`.');
  const result = record.safeParse(JSON.parse(readFileSync(join(getInput('dir'), 'run.json'), 'utf8'))).data
    ?.result;
  if (!result) {
    throw new UsageError(
      "The run's result is not { labels, comment }, so nothing was posted.",
      'Give the loop that `output` schema, as examples/loops/triage.yaml does.',
    );
  }

  const api = await openApi(runnerVariable('GITHUB_REPOSITORY'), {
    ...process.env,
    GH_TOKEN: getInput('token'),
  });
  try {
    await addLabels(api, issue, result.labels);
    if (result.comment.trim()) await upsertComment(api, issue, result.comment);
  } finally {
    await api.close();
  }
});

async function addLabels(api: Api, issue: number, wanted: string[]): Promise<void> {
  const labels = inputLines('labels').filter((label) => wanted.includes(label));
  const refused = wanted.filter((label) => !labels.includes(label));
  if (refused.length > 0)
    console.log(visibleLine(`These labels are not allowed, and were left out: ${refused.join(', ')}`));
  if (labels.length > 0) await api.write(`POST /issues/${issue}/labels`, { labels });
}

async function upsertComment(api: Api, issue: number, text: string): Promise<void> {
  const body = `${MARKER}\nAn agent read this, and wrote the following. Nobody has checked it.\n\n${fence(text)}\n`;
  const comments = await api.list(`GET /issues/${issue}/comments`, comment, {
    maxPages: Number.POSITIVE_INFINITY,
  });
  // Anyone can write the marker, so only a bot's comment counts.
  const own = comments.find((it) => it.user?.type === 'Bot' && it.body?.startsWith(MARKER));
  await api.write(own ? `PATCH /issues/comments/${own.id}` : `POST /issues/${issue}/comments`, { body });
}
