import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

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

/**
 * GitHub's REST API for the one repository acme/widgets, on loopback, until the test ends. Add to `routes`
 * for more: each gets the path's groups, the query and the body, and gives `[status, body, headers?]`.
 */
export async function mockGitHub({ hasBranch = () => true, drafts = true } = {}) {
  const pulls = [];
  const requests = [];
  const refusals = [];

  const create = ({ body }) => {
    for (const field of ['head', 'base']) {
      if (!hasBranch(body[field])) return invalid({ resource: 'PullRequest', field, code: 'invalid' });
    }
    if (!body.title) return invalid({ resource: 'PullRequest', field: 'title', code: 'missing_field' });
    if (body.body?.length > 65_536) return custom('body is too long (maximum is 65536 characters)');
    if (body.draft && !drafts)
      return [422, { message: 'Draft pull requests are not supported in this repository.' }];
    if (pulls.some(({ head, state }) => head.ref === body.head && state === 'open')) {
      return custom(`A pull request already exists for acme:${body.head}.`);
    }
    const number = pulls.length + 1;
    const [head, base] = [body.head, body.base].map((ref) => ({ ref, label: `acme:${ref}` }));
    pulls.push({
      ...body,
      number,
      head,
      base,
      state: 'open',
      html_url: `https://github.test/acme/widgets/pull/${number}`,
    });
    return [201, pulls.at(-1)];
  };
  const list = ({ query }) => {
    const open = pulls.filter(({ state }) => state === (query.get('state') ?? 'open'));
    // GitHub ignores a head filter that names no owner.
    return [
      200,
      open.filter(({ head }) => !query.get('head')?.includes(':') || head.label === query.get('head')),
    ];
  };
  const update = ({ groups: [number], body }) =>
    pulls[number - 1] && [200, Object.assign(pulls[number - 1], body)];
  const routes = [
    [/^GET \/repos\/acme\/widgets$/, () => [200, { full_name: 'acme/widgets', default_branch: 'main' }]],
    [/^GET \/repos\/acme\/widgets\/pulls$/, list],
    [/^POST \/repos\/acme\/widgets\/pulls$/, create],
    [/^PATCH \/repos\/acme\/widgets\/pulls\/(\d+)$/, update],
  ];

  const answer = ({ headers }, line, query, body) => {
    if (!headers['user-agent'])
      return [403, { message: 'Please make sure your request has a User-Agent header' }];
    if (headers.authorization?.split(' ')[1] !== GITHUB_TOKEN) return [401, { message: 'Bad credentials' }];
    if (refusals[0]?.pattern.test(line)) return refusals.shift().refusal;
    const [pattern, route] = routes.find(([candidate]) => candidate.test(line)) ?? [];
    return route?.({ groups: pattern.exec(line).slice(1), query, body }) ?? [404, { message: 'Not Found' }];
  };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://github.test');
    const line = `${request.method} ${pathname.replace(/^\/api\/v3/, '')}`;
    requests.push(line);
    const [status, body, headers] = answer(
      request,
      line,
      searchParams,
      JSON.parse((await text(request)) || '{}'),
    );
    response.writeHead(status, {
      'content-type': 'application/json',
      'x-ratelimit-remaining': 4999,
      ...headers,
    });
    response.end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  return {
    env: { GITHUB_API_URL: `http://127.0.0.1:${server.address().port}/api/v3`, GH_TOKEN: GITHUB_TOKEN },
    pulls,
    requests,
    routes,
    /** Answers the next request whose method and path match with this refusal. */
    refuseNext: (pattern, refusal) => refusals.push({ pattern, refusal }),
  };
}
