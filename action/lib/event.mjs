// What an event means for a run. These are pure, and `env` is the runner's.
import { UsageError } from '../../dist/errors.js';

/** Where loop, prompt and policy come from: a pull request's base branch, or else the default branch. */
export function trustedRef({ pull_request: pull }) {
  return pull ? `refs/heads/${pull.base.ref}` : 'HEAD';
}

export function codeRef({ pull_request: pull }, env) {
  return pull ? pull.head.sha : env.GITHUB_SHA;
}

/** What people wrote in the event. Handing it over as `--input` also marks the run as untrusted. */
export function eventText({ issue, pull_request: pull, merge_group: queued, review, comment }) {
  const subject = pull ?? issue;
  const parts = [
    subject && `${pull ? 'Pull request' : 'Issue'} #${subject.number}: ${subject.title}`,
    subject?.body,
    queued && `The merge queue is testing ${queued.head_ref}.`,
    review?.body && `Review:\n${review.body}`,
    comment?.body && `Comment:\n${comment.body}`,
  ];
  return parts.filter(Boolean).join('\n\n');
}

/** The branch that a draft pull request goes into. The event decides, never the exported run. */
export function targetBranch({ pull_request: pull }, env) {
  if (pull && pull.head.repo?.full_name !== env.GITHUB_REPOSITORY) {
    throw new UsageError(
      "Nothing was pushed: the work lies on a fork's commits, which a push would let into this repository's CI.",
      "Offer the fork's author change.patch, from the artifact.",
    );
  }
  if (pull) return pull.head.ref;
  const branch = /^refs\/heads\/(.+)$/.exec(env.GITHUB_REF)?.[1];
  if (branch) return branch;
  throw new UsageError(
    `Nothing was pushed: ${env.GITHUB_REF} is not a branch.`,
    'Run the workflow on the branch that the work should go into.',
  );
}
