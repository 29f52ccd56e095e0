import { z } from 'zod';
import { readCredential } from '../../host/credentials.js';
import type { HostEnv } from '../../host/paths.js';
import { onStatus } from '../error.js';
import {
  type Comment,
  type ForgeClient,
  isPullAt,
  type LineComment,
  type Project,
  type Review,
} from '../forge.js';
import { commitId, defaultBranch, optionalText } from '../schemas.js';
import { type Api, openApi } from './api.js';
import { failedChecks } from './checks.js';
import { account, issue, pull, statusFields } from './schemas.js';
import { resolvedThreads } from './threads.js';

const branchTip = z.object({ commit: z.object({ sha: commitId }) }).transform((it) => it.commit.sha);
const comment = z.object({
  id: z.number(),
  body: optionalText,
  user: account.nullish(),
  state: optionalText,
  path: optionalText,
  line: z.number().nullish(),
  /** All that is left of the place once a later commit has changed the line. */
  original_line: z.number().nullish(),
  /** The first comment of its thread. */
  in_reply_to_id: z.number().nullish(),
  created_at: optionalText,
  submitted_at: optionalText,
});

export async function connect(project: Project, env: HostEnv, signal?: AbortSignal): Promise<ForgeClient> {
  const api = await openApi(project.name, await withSite(project, env), signal);
  return {
    gitLogin: { site: `https://${api.host}`, username: 'x-access-token', password: api.token },
    defaultBranch: () => api.call('GET', defaultBranch),
    tipOf: (branch) => api.call('GET /branches/{branch}', branchTip, { branch }),
    issue: async (number) => ({
      ...(await api.call(`GET /issues/${number}`, issue)),
      comments: await comments(api, number, [`issues/${number}/comments`]),
    }),
    pull: (number) => api.call(`GET /pulls/${number}`, pull),
    async findPull(wanted) {
      const owner = project.name.split('/')[0];
      const pulls = await ('branch' in wanted
        ? api.call('GET /pulls', z.array(pull), { head: `${owner}:${wanted.branch}`, state: 'open' })
        : api.list(`GET /commits/${wanted.commit}/pulls`, pull));
      return pulls.find((it) => isPullAt(it, wanted));
    },
    openDraft: (draft) => api.call('POST /pulls', pull, { ...draft, draft: true }),
    describe: (number, body) => api.write(`PATCH /pulls/${number}`, { body }),
    comments: (n) => comments(api, n, [`pulls/${n}/reviews`, `pulls/${n}/comments`, `issues/${n}/comments`]),
    review: (number, given) => review(api, number, given),
    failedChecks: ({ commit }) => failedChecks(api, commit),
    setStatus: (commit, status) => api.write(`POST /statuses/${commit}`, statusFields(status)),
    async canWrite(user) {
      const { permission } = await api
        .call('GET /collaborators/{user}/permission', z.object({ permission: z.string() }), { user })
        .catch(onStatus([404], { permission: 'none' }));
      // GitHub reports the maintain role as write here, and triage as read.
      return ['admin', 'write'].includes(permission);
    },
    close: api.close,
  };
}

/** A site in the operator's config stands for the variables that would name it. */
async function withSite({ site: { url, token } }: Project, env: HostEnv): Promise<HostEnv> {
  if (!url) return env;
  const GITHUB_API_URL = url === 'https://github.com' ? 'https://api.github.com' : `${url}/api/v3`;
  return { ...env, GITHUB_API_URL, ...(token && { GH_TOKEN: await readCredential(token, env) }) };
}

async function comments(api: Api, number: number, paths: string[]): Promise<Comment[]> {
  const lists = paths.map(async (path) =>
    (await api.list(`GET /${path}`, comment)).map((it) => ({
      ...it,
      id: `${path}/${it.id}`,
      thread: it.in_reply_to_id ?? it.id,
    })),
  );
  const all = (await Promise.all(lists)).flat();
  const settled = all.some(({ path }) => path) ? await resolvedThreads(api, number) : [];
  return all
    .sort((a, b) => (a.created_at || a.submitted_at).localeCompare(b.created_at || b.submitted_at))
    .flatMap(({ id, thread, user, state, body, path, line, original_line }) => {
      if (!user || state === 'PENDING') return [];
      const place = { path: path || undefined, line: line ?? original_line ?? undefined };
      const resolved = path ? settled.includes(thread) : state === 'DISMISSED';
      return { id, author: user.login, isBot: user.type === 'Bot', body, resolved, ...place };
    });
}

/** One line outside the diff fails the whole review, so after that each comment is tried by itself. */
async function review(api: Api, number: number, { commit, body, comments }: Review): Promise<LineComment[]> {
  const post = (kind: string, fields: object) =>
    api.write(`POST /pulls/${number}/${kind}`, { commit_id: commit, ...fields });
  const onNewSide = (it: LineComment) => ({ ...it, side: 'RIGHT' });
  const whole = { event: 'COMMENT', body };
  const isPlaced = (posting: Promise<unknown>) => posting.then(() => true, onStatus([422], false));
  if (
    comments.length > 0 &&
    (await isPlaced(post('reviews', { ...whole, comments: comments.map(onNewSide) })))
  )
    return [];
  await post('reviews', whole);
  const refused: LineComment[] = [];
  for (const one of comments) if (!(await isPlaced(post('comments', onNewSide(one))))) refused.push(one);
  return refused;
}
