import type { IncomingHttpHeaders } from 'node:http';
import type { HostEnv } from '../host/paths.js';
import type { PullHead } from '../snapshot/fetch.js';
import type { Site } from './settings.js';

/** A kind of site that hosts repositories and pull requests. All the text that comes from one is untrusted. */
export interface Forge {
  /** `serve` takes this forge's webhooks at `POST /<name>`. */
  name: 'github' | 'gitlab' | 'gitea';
  title: string;
  /** Whether a project's name may have more than two parts. */
  nested?: boolean;
  /** The variable in which the operator may name a site, and the site to assume if they name none at all. */
  hostVariable?: string;
  publicSite?: string;
  /** Finds the operator's token. The token stays on the host. */
  connect(project: Project, env: HostEnv, signal?: AbortSignal): Promise<ForgeClient>;
  /** Checks a webhook's signature, and only then reads its body. */
  readWebhook(headers: IncomingHttpHeaders, body: Buffer, secret: string): Webhook | WebhookRefusal;
}

/** A repository on a forge, such as `acme/widgets` on GitHub. */
export interface Project {
  forge: Forge;
  name: string;
  site: Site;
}

/** A forge's API, for one project. */
export interface ForgeClient {
  /** How git can log in to push, where it has no login of its own. */
  gitLogin: { site: string; username: string; password: string };
  defaultBranch(): Promise<string>;
  tipOf(branch: string): Promise<string>;
  issue(number: number): Promise<Issue & { comments: Comment[] }>;
  pull(number: number): Promise<Pull>;
  /** The open pull request whose head is this branch of the project's own, or this commit. */
  findPull(head: HeadQuery): Promise<Pull | undefined>;
  openDraft(draft: NewPull): Promise<Pull>;
  describe(pull: number, body: string): Promise<void>;
  /** Reviews and comments of every kind, oldest first. */
  comments(pull: number): Promise<Comment[]>;
  /** Comments without approving. Returns the line comments that the forge would not place. */
  review(pull: number, review: Review): Promise<LineComment[]>;
  /** What failed in CI at a head, with the log where there is one. */
  failedChecks(head: PullHead): Promise<FailedCheck[]>;
  /** Sets the commit's status that is called `STATUS_NAME`. */
  setStatus(commit: string, status: CommitStatus): Promise<void>;
  canWrite(user: string): Promise<boolean>;
  /** Who last added one of these labels, on a forge whose webhooks do not say which label changed. */
  lastLabelling?(issue: number, labels: string[]): Promise<{ id: number; by: string } | undefined>;
  close(): Promise<void>;
}

export type HeadQuery = { branch: string } | { commit: string };

export interface Issue {
  title: string;
  body: string;
}

export interface NewPull extends Issue {
  head: string;
  base: string;
}

export interface Pull extends Issue {
  open: boolean;
  url: string;
  /** The branch that it would be merged into. */
  base: string;
  head: PullHead;
}

export interface PullLink {
  number: number;
  url: string;
  created: boolean;
}

export interface Comment {
  /** Unique within its pull request or issue. */
  id: string;
  author: string;
  isBot?: boolean;
  body: string;
  path?: string;
  line?: number;
  /** Someone has resolved or dismissed it. */
  resolved?: boolean;
}

/** A comment on a line that the pull request adds. */
export interface LineComment {
  path: string;
  line: number;
  body: string;
}

export interface Review {
  commit: string;
  body: string;
  comments: LineComment[];
}

export interface CommitStatus {
  passed: boolean;
  description: string;
}

export interface FailedCheck {
  name: string;
  report: string;
}

export interface Webhook {
  /** The forge's id for this delivery. */
  id: string;
  /** Absent if no routine could ask for what happened. */
  event?: ForgeEvent;
}

export interface WebhookRefusal {
  status: 400 | 401;
  error: string;
}

export interface ForgeEvent {
  kind: 'pull-request' | 'issue' | 'comment' | 'failed-check' | 'release';
  /** Such as `opened` or `labeled`, in the words of a loop file's filters, which are GitHub's. */
  action: string;
  /** The event added `labels` too, for which GitHub would have sent another. */
  alsoLabeled?: boolean;
  project: string;
  /** Absent if the forge does not say who did it. */
  sender?: { name: string; isBot: boolean };
  /** What the event is about, such as `issue 5`. */
  subject: string;
  author?: string;
  /** The branch that filters match: a pull request's base, or the branch of a check or release. */
  branch?: string;
  /** The branch whose code a new pull request is about. */
  sourceBranch?: string;
  /** The labels that the event added, or else all of the subject's. */
  labels: string[];
  /** The issue or pull request whose labels changed, if the webhook does not say which of `labels` is new. */
  relabeled?: number;
  issue?: { number: number; title: string };
  /** Only the number, if the webhook does not give the head. */
  pull?: PullHead | number;
  /** The commit that failed, if the webhook does not say which pull request or branch that is. */
  commit?: string;
  /** What the agent is told. */
  facts: Record<string, unknown>;
}

export function isPullAt({ open, head }: Pull, wanted: HeadQuery): boolean {
  return open && ('branch' in wanted ? head.branch === wanted.branch : head.commit === wanted.commit);
}
