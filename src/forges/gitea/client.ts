import { z } from 'zod';
import type { HostEnv } from '../../host/paths.js';
import { ForgeError, onStatus } from '../error.js';
import { type Comment, type ForgeClient, isPullAt, type Project } from '../forge.js';
import { account, FAILED_STATES, pull as gitHubPull, issue, statusFields } from '../github/schemas.js';
import { openRest, type Rest } from '../rest.js';
import { branchTip, defaultBranch, listOf, optionalText } from '../schemas.js';
import { withRef } from './head.js';

const pull = gitHubPull.transform((it) => ({ ...it, head: withRef(it.head) }));
const post = z.object({ id: z.number(), body: optionalText, user: account.nullish() });
const comment = post.extend({
  created_at: z.string(),
  path: optionalText,
  /** Lines of the new file and of the old. The one that does not apply is 0. */
  position: z.number().default(0),
  original_position: z.number().default(0),
  resolver: account.nullish(),
});
const review = post.extend({
  state: z.string(),
  dismissed: z.boolean(),
  comments_count: z.number(),
  submitted_at: z.string(),
});
const statuses = z
  .object({
    statuses: listOf(z.object({ status: z.string(), context: z.string(), description: optionalText })),
  })
  .transform((it) => it.statuses);
const timelineEvent = post.extend({ type: z.string(), label: z.object({ name: z.string() }).nullish() });

export async function connect(project: Project, env: HostEnv, signal?: AbortSignal): Promise<ForgeClient> {
  const api = await openRest(
    project,
    {
      root: `/api/v1/repos/${project.name}`,
      tokenVariable: 'GITEA_TOKEN',
      needs: 'the scopes write:repository and read:issue',
      login: (token) => ({ authorization: `token ${token}` }),
      page: ['limit', 50],
    },
    env,
    signal,
  );
  return {
    gitLogin: { site: new URL(project.site.url).origin, username: 'roundpen', password: api.token },
    defaultBranch: () => api.call('GET', defaultBranch),
    tipOf: (branch) => api.call(`GET /branches/${encodeURIComponent(branch)}`, branchTip),
    issue: async (number) => ({
      ...(await api.call(`GET /issues/${number}`, issue)),
      comments: await commentsAt(api, `/issues/${number}/comments`),
    }),
    pull: (number) => api.call(`GET /pulls/${number}`, pull),
    // The route that looks a branch up needs its base too, and may give a closed pull request.
    findPull: async (wanted) =>
      (
        await api.list('GET /pulls?state=open&sort=recentupdate', z.array(pull.optional().catch(undefined)))
      ).find((it) => it && isPullAt(it, wanted)),
    openDraft: (draft) => api.call('POST /pulls', pull, { ...draft, title: `WIP: ${draft.title}` }),
    describe: (number, body) => api.write(`PATCH /pulls/${number}`, { body }),
    comments: (number) => comments(api, number),
    async review(number, { commit, body, comments }) {
      await api.write(`POST /pulls/${number}/reviews`, {
        event: 'COMMENT',
        commit_id: commit,
        body,
        comments: comments.map(({ path, line, body }) => ({ path, body, new_position: line })),
      });
      return [];
    },
    failedChecks: async ({ commit }) =>
      (await api.list(`GET /commits/${commit}/status`, statuses))
        .filter(({ status }) => FAILED_STATES.includes(status))
        .map(({ context, description }) => ({ name: context, report: description })),
    setStatus: (commit, status) => api.write(`POST /statuses/${commit}`, statusFields(status)),
    canWrite: (user) => canWrite(api, user),
    async lastLabelling(number, labels) {
      const wanted = labels.map((it) => it.toLowerCase());
      // The body is 1 where the label was added, and empty where it was taken off.
      const added = (await api.list(`GET /issues/${number}/timeline`, listOf(timelineEvent))).findLast(
        ({ type, body, label }) =>
          type === 'label' && body && wanted.includes(label?.name.toLowerCase() ?? ''),
      );
      return added?.user ? { id: added.id, by: added.user.login } : undefined;
    },
    close: api.close,
  };
}

/** These routes have no pages. */
async function commentsAt(api: Rest, path: string): Promise<(Comment & { at: string })[]> {
  return (await api.call(`GET ${path}`, listOf(comment))).flatMap((it) => {
    const place = { path: it.path || undefined, line: it.position || it.original_position || undefined };
    const { id, user, body, resolver, created_at: at } = it;
    return user
      ? { id: `comment ${id}`, author: user.login, body, resolved: Boolean(resolver), at, ...place }
      : [];
  });
}

async function comments(api: Rest, number: number): Promise<Comment[]> {
  const found = await commentsAt(api, `/issues/${number}/comments`);
  for (const it of await api.list(`GET /pulls/${number}/reviews`, listOf(review))) {
    const { id, user, body, dismissed, submitted_at: at } = it;
    if (!user || it.state === 'PENDING') continue;
    found.push({ id: `review ${id}`, author: user.login, body, resolved: dismissed, at });
    if (it.comments_count > 0)
      found.push(...(await commentsAt(api, `/pulls/${number}/reviews/${id}/comments`)));
  }
  return found.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

/** The list of assignees needs no admin, but it also has teams that can only read. */
async function canWrite(api: Rest, user: string): Promise<boolean> {
  const { permission } = await api
    .call(`GET /collaborators/${encodeURIComponent(user)}/permission`, z.object({ permission: z.string() }))
    .catch(onStatus([404], { permission: 'none' }))
    .catch((error) => {
      if (!(error instanceof ForgeError && error.status === 403)) throw error;
      const cure = "Make the token's account an administrator of the repository.";
      throw new ForgeError('Gitea tells only an administrator who may write.', cure, 403);
    });
  return ['owner', 'admin', 'write'].includes(permission);
}
