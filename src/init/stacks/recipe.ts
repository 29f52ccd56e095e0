/**
 * How to install and test one kind of project. The sandbox's user is not root, only its home and the
 * dependency folders outlast `setup`, and checks have no network: so tools and caches go under home.
 */
export interface Recipe {
  /** For people, such as `Node (pnpm)`. */
  name: string;
  image?: string;
  env?: Record<string, string>;
  setup?: string | { run: string; keep: string[] };
  build?: string;
  checks: (string | { name: string; run: string; report?: string })[];
  /** Where such projects keep their tests. Only the globs that match a file are written. */
  protect: string[];
  policy: string[];
}
