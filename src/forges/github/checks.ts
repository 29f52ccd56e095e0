import { z } from 'zod';
import { ForgeError, onStatus } from '../error.js';
import type { FailedCheck } from '../forge.js';
import { optionalText } from '../schemas.js';
import type { Api } from './api.js';
import { FAILED_CONCLUSIONS, FAILED_STATES } from './schemas.js';

const MAX_LOGS = 5;

const checkRun = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: optionalText,
  app: z.object({ slug: optionalText }).nullish(),
  output: z.object({ title: optionalText, summary: optionalText, text: optionalText }).nullish(),
});
const workflowRun = z.object({
  id: z.number(),
  workflow_id: z.number(),
  event: z.string(),
  conclusion: optionalText,
});
const commitStatus = z.object({ state: z.string(), context: z.string(), description: optionalText });
const log = z.union([z.string(), z.instanceof(ArrayBuffer).transform((it) => Buffer.from(it).toString())]);

export async function failedChecks(api: Api, commit: string): Promise<FailedCheck[]> {
  const [runs, statuses] = await Promise.all([
    checkRuns(api, commit),
    api.list(`GET /commits/${commit}/status`, commitStatus, { key: 'statuses' }),
  ]).catch((error) => {
    if (!(error instanceof ForgeError && error.message.includes('not accessible'))) throw error;
    throw new ForgeError(error.message, 'Give the token read access to actions and commit statuses.', 403);
  });
  const failedRuns = runs
    .filter(({ conclusion }) => FAILED_CONCLUSIONS.includes(conclusion))
    .map(async ({ id, name, app, output }, index) => {
      // An Actions job has the same id as its check run.
      const jobLog =
        app?.slug === 'github-actions' &&
        index < MAX_LOGS &&
        (await api
          .call(`GET /actions/jobs/${id}/logs`, log)
          .catch(onStatus([403, 404, 410], '(The log is not available.)')));
      return {
        name,
        report: [output?.title, output?.summary, output?.text, jobLog].filter(Boolean).join('\n'),
      };
    });
  const failedStatuses = statuses
    .filter(({ state }) => FAILED_STATES.includes(state))
    .map(({ context, description }) => ({ name: context, report: description }));
  return [...(await Promise.all(failedRuns)), ...failedStatuses];
}

/** A fine-grained token cannot call the Checks API, but can list the jobs of Actions. */
async function checkRuns(api: Api, commit: string): Promise<z.output<typeof checkRun>[]> {
  const checks = await api
    .list(`GET /commits/${commit}/check-runs`, checkRun, { key: 'check_runs' })
    .catch(onStatus([403], undefined));
  if (checks) return checks;
  const runs = await api.list(`GET /actions/runs?head_sha=${commit}`, workflowRun, { key: 'workflow_runs' });
  const newest = new Map(runs.sort((a, b) => a.id - b.id).map((it) => [`${it.workflow_id} ${it.event}`, it]));
  const jobs = [...newest.values()]
    .filter(({ conclusion }) => conclusion !== 'success')
    .map(({ id }) => api.list(`GET /actions/runs/${id}/jobs`, checkRun, { key: 'jobs' }));
  return (await Promise.all(jobs)).flat().map((job) => ({ ...job, app: { slug: 'github-actions' } }));
}
