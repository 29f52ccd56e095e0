import { z } from 'zod';
import type { PullHead } from '../../snapshot/fetch.js';
import type { CommitStatus } from '../forge.js';
import { STATUS_NAME } from '../own.js';
import { commitId, optionalText, serial } from '../schemas.js';

/** The shapes that GitHub's API and its webhooks share. Gitea's are modelled on them. */

export const FAILED_CONCLUSIONS = ['failure', 'timed_out'];
export const FAILED_STATES = ['failure', 'error'];

export const account = z.object({ login: z.string(), type: z.string().optional() });

const branch = z.object({ ref: z.string(), sha: commitId, repo: z.object({ id: z.number() }).nullish() });
export const pullBranches = z.object({ number: serial, head: branch, base: branch });

export function headOf({ number, head, base }: z.output<typeof pullBranches>): PullHead {
  const sameRepository = head.repo && head.repo.id === base.repo?.id;
  return { number, commit: head.sha, ...(sameRepository && { branch: head.ref }) };
}

export const issue = z.object({ title: optionalText, body: optionalText });

export const pull = pullBranches
  .extend({ ...issue.shape, state: z.string(), html_url: optionalText })
  .transform((it) => {
    const { state, title, body, html_url: url, base } = it;
    return { open: state === 'open', title, body, url, base: base.ref, head: headOf(it) };
  });

export function statusFields({ passed, description }: CommitStatus) {
  return { state: passed ? 'success' : 'failure', context: STATUS_NAME, description };
}
