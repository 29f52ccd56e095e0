import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { HostEnv } from '../../host/paths.js';
import type { PullHead } from '../../snapshot/fetch.js';
import { onStatus } from '../error.js';
import {
  type Comment,
  type FailedCheck,
  type ForgeClient,
  isPullAt,
  type LineComment,
  type Project,
  type Pull,
  type Review,
} from '../forge.js';
import { STATUS_NAME } from '../own.js';
import { openRest, type Rest } from '../rest.js';
import { branchTip, commitId, defaultBranch, optionalText } from '../schemas.js';
import { headOf, requestBranches } from './head.js';

/** The lowest role that may push. */
const DEVELOPER = 30;
const MAX_LOGS = 5;
const DIFF_TRIES = 15;

const issue = z.object({ title: optionalText, description: optionalText });
const pull = requestBranches
  .extend({ ...issue.shape, state: z.string(), web_url: z.string(), sha: optionalText })
  .transform((it): Pull => {
    const { state, title, description: body, web_url: url, target_branch: base } = it;
    return { open: state === 'opened', title, body, url, base, head: headOf(it, it.sha) };
  });
const lineNumber = z.number().nullish();
const note = z.object({
  id: z.number(),
  body: optionalText,
  author: z.object({ username: z.string() }),
  system: z.boolean(),
  /** Hidden from the public, so it must not reach an agent whose words may be published. */
  internal: z.boolean().nullish(),
  resolved: z.boolean().nullish(),
  position: z.object({ new_path: optionalText, new_line: lineNumber, old_line: lineNumber }).nullish(),
});
const job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean().nullish(),
  description: optionalText,
});
const diffRefs = z.object({ base_sha: commitId, start_sha: commitId, head_sha: commitId });
const member = z.object({ username: z.string(), access_level: z.number(), state: z.string() });

export async function connect(project: Project, env: HostEnv, signal?: AbortSignal): Promise<ForgeClient> {
  const api = await openRest(
    project,
    {
      root: `/api/v4/projects/${encodeURIComponent(project.name)}`,
      tokenVariable: 'GITLAB_TOKEN',
      needs: 'the scope api and the Developer role',
      login: (token) => ({ 'private-token': token }),
      page: ['per_page', 100],
    },
    env,
    signal,
  );
  return {
    gitLogin: { site: new URL(project.site.url).origin, username: 'oauth2', password: api.token },
    defaultBranch: () => api.call('GET', defaultBranch),
    tipOf: (branch) => api.call(`GET /repository/branches/${encodeURIComponent(branch)}`, branchTip),
    async issue(number) {
      const { title, description: body } = await api.call(`GET /issues/${number}`, issue);
      return { title, body, comments: await comments(api, `/issues/${number}`) };
    },
    pull: (number) => api.call(`GET /merge_requests/${number}`, pull),
    async findPull(wanted) {
      const route =
        'branch' in wanted
          ? `GET /merge_requests?state=opened&source_branch=${encodeURIComponent(wanted.branch)}`
          : `GET /repository/commits/${wanted.commit}/merge_requests`;
      return (await api.list(route, z.array(pull))).find((it) => isPullAt(it, wanted));
    },
    openDraft: ({ head, base, title, body }) =>
      api.call('POST /merge_requests', pull, {
        source_branch: head,
        target_branch: base,
        title: `Draft: ${title}`,
        description: body,
      }),
    describe: (number, description) => api.write(`PUT /merge_requests/${number}`, { description }),
    comments: (number) => comments(api, `/merge_requests/${number}`),
    review: (number, given) => review(api, `/merge_requests/${number}`, given, signal),
    failedChecks: (head) => failedChecks(api, head),
    setStatus: (commit, { passed, description }) =>
      api.write(`POST /statuses/${commit}`, {
        state: passed ? 'success' : 'failed',
        name: STATUS_NAME,
        description,
      }),
    // The query also matches names, which anyone can choose.
    canWrite: async (user) =>
      (await api.list(`GET /members/all?query=${encodeURIComponent(user)}`, z.array(member))).some(
        (it) => it.username === user && it.state === 'active' && it.access_level >= DEVELOPER,
      ),
    close: api.close,
  };
}

async function comments(api: Rest, subject: string): Promise<Comment[]> {
  const notes = await api.list(`GET ${subject}/notes?order_by=created_at&sort=desc`, z.array(note));
  return notes
    .filter(({ system, internal }) => !system && !internal)
    .map(({ id, author, body, resolved, position }) => ({
      ...{ id: `note ${id}`, author: author.username, body, resolved: resolved === true },
      path: position?.new_path || undefined,
      line: position?.new_line ?? position?.old_line ?? undefined,
    }))
    .reverse();
}

async function review(api: Rest, request: string, { commit, body, comments }: Review, signal?: AbortSignal) {
  await api.write(`POST ${request}/notes`, { body });
  const refs = comments.length > 0 && (await diffAt(api, request, commit, signal));
  if (!refs) return comments;
  const refused: LineComment[] = [];
  for (const comment of comments) {
    const { path, line, body } = comment;
    const position = { ...refs, position_type: 'text', old_path: path, new_path: path, new_line: line };
    await api.write(`POST ${request}/discussions`, { body, position }).catch((error) => {
      refused.push(onStatus([400], comment)(error));
    });
  }
  return refused;
}

/** GitLab works a merge request's diff out in the background, and a line comment has to name it. */
async function diffAt(api: Rest, request: string, commit: string, signal?: AbortSignal) {
  const schema = z.object({ diff_refs: diffRefs.optional().catch(undefined) });
  for (let tries = 0; tries < DIFF_TRIES; tries++) {
    const { diff_refs: refs } = await api.call(`GET ${request}`, schema);
    if (refs?.head_sha === commit) return refs;
    await sleep(1000, undefined, { signal });
  }
  return undefined;
}

async function failedChecks(api: Rest, { number, commit }: PullHead): Promise<FailedCheck[]> {
  const { head_pipeline: pipeline } = await api.call(
    `GET /merge_requests/${number}`,
    z.object({ head_pipeline: z.object({ id: z.number(), ref: z.string() }).nullish() }),
  );
  // A commit's statuses are its jobs and what other CI reports. A pipeline on the merged result is another commit's.
  const jobs = await api.list(`GET /repository/commits/${commit}/statuses`, z.array(job));
  if (pipeline?.ref === `refs/merge-requests/${number}/merge`)
    jobs.push(
      ...(await api.list(`GET /pipelines/${pipeline.id}/jobs`, z.array(job)).catch(onStatus([404], []))),
    );

  const newest = new Map(jobs.sort((a, b) => a.id - b.id).map((it) => [it.name, it]));
  const failed = [...newest.values()].filter((it) => it.status === 'failed' && !it.allow_failure);
  return Promise.all(
    failed.map(async ({ id, name, description }, index) => {
      const log =
        index < MAX_LOGS && (await api.text(`GET /jobs/${id}/trace`).catch(onStatus([403, 404], '')));
      return { name, report: [description, log].filter(Boolean).join('\n') };
    }),
  );
}
