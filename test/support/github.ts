import { Octokit } from '@octokit/core';
import { addsLine, mockApi, pageOf, tipIn } from './mock-api.js';

// Octokit leaves up to 3 s between writes, as GitHub asks. The mock does not ask, so clients in this process get
// queues that hold nothing back. The CLI keeps the real ones.
const noQueue = { key: () => ({ schedule: async () => {} }) };
Octokit.plugins.push((_, { throttle = {} }) => {
  Object.assign(throttle, { write: noQueue, notifications: noQueue });
});

export const GITHUB_TOKEN = 'made-up-github-token';

const invalid = (error) => [422, { message: 'Validation Failed', errors: [error] }];
const custom = (message) => invalid({ resource: 'PullRequest', code: 'custom', message });

/** GitHub's refusals, for `github.refuseNext`. */
export const REFUSALS = {
  primaryLimit: (resetInSeconds) => [
    403,
    { message: 'API rate limit exceeded for user ID 1.' },
    { 'x-ratelimit-remaining': 0, 'x-ratelimit-reset': Math.ceil(Date.now() / 1000) + resetInSeconds },
  ],
  secondaryLimit: (seconds) => [
    429,
    { message: 'You have exceeded a secondary rate limit.' },
    { 'retry-after': seconds },
  ],
  forbidden: () => [403, { message: 'Resource not accessible by integration' }],
  outage: () => [502, { message: 'Server Error' }],
};

const ROLES = { robot: 'write', dev: 'write', reader: 'read' };
const NO_COMMIT = 'a'.repeat(40);
const REPO = { id: 1, full_name: 'acme/widgets', default_branch: 'main' };

/**
 * GitHub's REST API for the one repository acme/widgets, whose token is robot's. With `remote`, a bare repository,
 * heads and diffs are real. What a test adds to `routes` comes before the built-in ones.
 */
export async function mockGitHub({ remote, drafts = true, fineGrained = false } = {}) {
  const [pulls, issues, posts, statuses, jobs, routes] = [[], [], [], [], [], []];
  const tipOf = (branch) => (remote ? tipIn(remote, branch) : NO_COMMIT);
  const side = ({ ref, label }) => ({ ref, label, sha: tipOf(ref) ?? NO_COMMIT, repo: REPO });
  const shown = (pull) => ({ ...pull, head: side(pull.head), base: side(pull.base) });
  const pullAt = (number) => pulls.find((it) => it.number === Number(number));
  const threadAt = (number) => pullAt(number) ?? issues.find((it) => it.number === Number(number));
  const nextNumber = () => pulls.length + issues.length + 1;

  function post(path, login, fields) {
    const id = posts.length + 1;
    const at = {
      [path.endsWith('reviews') ? 'submitted_at' : 'created_at']: new Date(id * 1000).toISOString(),
    };
    posts.push({ path, post: { id, user: { login, type: 'User' }, ...at, ...fields } });
    return posts.at(-1).post;
  }
  const isInDiff = ({ base, head }, { path, line }) =>
    !remote || addsLine(remote, base.ref, head.ref, path, line);

  const create = ({ body }) => {
    for (const field of ['head', 'base']) {
      if (!tipOf(body[field])) return invalid({ resource: 'PullRequest', field, code: 'invalid' });
    }
    if (!body.title) return invalid({ resource: 'PullRequest', field: 'title', code: 'missing_field' });
    if (body.body?.length > 65_536) return custom('body is too long (maximum is 65536 characters)');
    if (body.draft && !drafts)
      return [422, { message: 'Draft pull requests are not supported in this repository.' }];
    if (pulls.some(({ head, state }) => head.ref === body.head && state === 'open')) {
      return custom(`A pull request already exists for acme:${body.head}.`);
    }
    const number = nextNumber();
    const [head, base] = [body.head, body.base].map((ref) => ({ ref, label: `acme:${ref}` }));
    const html_url = `https://github.test/acme/widgets/pull/${number}`;
    pulls.push({ ...body, id: 100 + number, number, head, base, state: 'open', html_url });
    return [201, shown(pulls.at(-1))];
  };
  const list = ({ query }) => {
    const open = pulls.filter(({ state }) => state === (query.get('state') ?? 'open'));
    // GitHub ignores a head filter that names no owner.
    const wanted = ({ head }) => !query.get('head')?.includes(':') || head.label === query.get('head');
    return [200, open.filter(wanted).map(shown)];
  };
  const review = ({ groups: [number], body: { event, body, comments = [] } }) => {
    if (!pullAt(number)) return undefined;
    if (!comments.every((it) => isInDiff(pullAt(number), it)))
      return [422, { message: 'Unprocessable Entity', errors: ['Line could not be resolved'] }];
    for (const comment of comments) post(`pulls/${number}/comments`, 'robot', comment);
    return [200, post(`pulls/${number}/reviews`, 'robot', { body, state: event ? 'COMMENTED' : 'PENDING' })];
  };
  const setStatus = ({ groups: [sha], body }) => {
    if (body.description?.length > 140) return custom('description is too long (maximum is 140 characters)');
    statuses.push({ sha, status: body });
    return [201, body];
  };
  const statusesOf = (sha) => [
    ...new Map(
      statuses.filter((it) => it.sha === sha).map(({ status }) => [status.context, status]),
    ).values(),
  ];
  const jobsWhere = (test) => jobs.filter(test).map(({ id, name, conclusion }) => ({ id, name, conclusion }));
  const counted = (key, items) => [200, { total_count: items.length, [key]: items }];

  const builtIn = Object.entries({
    'GET ': () => [200, REPO],
    'GET /branches/(.+)': ({ groups: [name] }) => {
      const sha = tipOf(decodeURIComponent(name));
      return sha && [200, { commit: { sha } }];
    },
    'GET /pulls': list,
    'POST /pulls': create,
    'GET /pulls/(\\d+)': ({ groups: [n] }) => pullAt(n) && [200, shown(pullAt(n))],
    'PATCH /pulls/(\\d+)': ({ groups: [n], body }) =>
      pullAt(n) && [200, shown(Object.assign(pullAt(n), body))],
    'GET /issues/(\\d+)': ({ groups: [n] }) => threadAt(n) && [200, threadAt(n)],
    'GET /(\\w+/(\\d+)/(?:comments|reviews))': ({ groups: [path, n], query }) =>
      threadAt(n) &&
      pageOf(
        posts.filter((it) => it.path === path).map((it) => it.post),
        query,
        `${api.url}/api/v3/repos/acme/widgets/${path}`,
      ),
    'POST /pulls/(\\d+)/reviews': review,
    'POST /pulls/(\\d+)/comments': ({ groups: [n], body }) =>
      isInDiff(pullAt(n), body)
        ? [201, post(`pulls/${n}/comments`, 'robot', body)]
        : invalid({ resource: 'PullRequestReviewComment', code: 'custom', message: 'could not be resolved' }),
    'GET /commits/(\\w+)/pulls': ({ groups: [sha] }) => [
      200,
      pulls.map(shown).filter((it) => it.head.sha === sha),
    ],
    'POST /statuses/(\\w+)': setStatus,
    'GET /commits/(\\w+)/status': ({ groups: [sha] }) => [
      200,
      { url: `${api.url}/${sha}`, total_count: statusesOf(sha).length, statuses: statusesOf(sha) },
    ],
    'GET /commits/(\\w+)/check-runs': ({ groups: [sha] }) =>
      fineGrained
        ? [403, { message: 'Resource not accessible by personal access token' }]
        : counted(
            'check_runs',
            jobsWhere((it) => it.sha === sha).map((it) => ({ ...it, app: { slug: 'github-actions' } })),
          ),
    // Each job has a workflow run of its own, with the same id.
    'GET /actions/runs': ({ query }) =>
      counted(
        'workflow_runs',
        jobs
          .filter(({ sha }) => sha === query.get('head_sha'))
          .map(({ id, workflow = id, conclusion }) => ({
            id,
            workflow_id: workflow,
            event: 'push',
            conclusion,
          })),
      ),
    'GET /actions/runs/(\\d+)/jobs': ({ groups: [id] }) =>
      counted(
        'jobs',
        jobsWhere((it) => it.id === Number(id)),
      ),
    'GET /actions/jobs/(\\d+)/logs': ({ groups: [id] }) => [
      302,
      '',
      { location: `${api.url}/storage/${id}` },
    ],
    'GET /collaborators/([^/]+)/permission': ({ groups: [login] }) => [
      200,
      { permission: ROLES[login] ?? 'none' },
    ],
  }).map(([route, answer]) => [new RegExp(`^${route.replace(' ', ' /repos/acme/widgets')}$`), answer]);
  const storage = ({ groups: [id] }) => {
    const job = jobs.find((it) => it.id === Number(id));
    return job && [200, job.log, { 'content-type': 'text/plain' }];
  };

  const api = await mockApi({
    prefix: /^\/api\/v3/,
    routes: () => [...routes, ...builtIn, [/^GET \/storage\/(\d+)$/, storage]],
    refuse(headers) {
      if (!headers['user-agent'])
        return [403, { message: 'Please make sure your request has a User-Agent header' }];
      if (headers.authorization?.split(' ')[1] !== GITHUB_TOKEN) return [401, { message: 'Bad credentials' }];
    },
    notFound: [404, { message: 'Not Found' }],
    headers: { 'x-ratelimit-remaining': 4999 },
  });
  const env = { GITHUB_API_URL: `${api.url}/api/v3`, GH_TOKEN: GITHUB_TOKEN };
  return {
    ...api,
    env,
    routes,
    pulls,
    issues,
    jobs,
    statuses,
    repository: REPO,
    post,
    shown,
    statusesOf,
    nextNumber,
  };
}
