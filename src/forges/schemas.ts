import { z } from 'zod';

/** The shapes that several forges share. */

export const optionalText = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
export const commitId = z.string().regex(/^[0-9a-f]{40}$/);
export const serial = z.number().int().positive();
export const defaultBranch = z.object({ default_branch: z.string() }).transform((it) => it.default_branch);
/** A branch's commit, as GitLab and Gitea give it. */
export const branchTip = z.object({ commit: z.object({ id: commitId }) }).transform((it) => it.commit.id);

/** Go writes an empty list as null. */
export function listOf<T extends z.ZodType>(item: T) {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}
