import { z } from 'zod';
import { credentialSourceSchema } from '../host/credentials.js';
import { listOf } from '../util/schemas.js';

const name = z.string().trim().min(1);
const names = listOf(name);

const allowance = z.strictObject({
  repo: name.describe('The repository on its forge, such as acme/widgets'),
  loop: name.describe("The loop's name, which is default for roundpen.yaml"),
  findings: names.describe('The kinds of finding, such as dependency or lockfile'),
});

/** The operator's `push` section. Naming a remote is what allows a push with nobody watching. */
export const pushSettings = z
  .strictObject({
    remote: name.optional().describe('The remote to push to when no flag names one'),
    allow: z.array(allowance).optional().describe('The high-risk findings that do not hold a push'),
  })
  .default({});

/** A token may travel only encrypted, or within this machine. */
export function isSafeAddress(url: string): boolean {
  return (
    URL.canParse(url) &&
    /^(https:\/\/[^@?#]+$|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$))/.test(url)
  );
}

/** `git.example.com/` becomes `https://git.example.com`. */
export function siteAddress(given: string): string {
  return (given.includes('://') ? given : `https://${given}`).replace(/(\/api\/v\d)?\/*$/, '');
}

const site = z.strictObject({
  kind: z.enum(['github', 'gitlab', 'gitea', 'forgejo']).describe('The software that the site runs'),
  url: name
    .transform(siteAddress)
    .refine(isSafeAddress, 'needs an https address, with no login in it')
    .describe('The address of the site, such as https://git.example.com'),
  aliases: names.optional().describe('Other hosts by which remotes name the site, such as one for SSH'),
  token: credentialSourceSchema
    .optional()
    .describe("Where the site's token is, in place of its usual variable"),
});

export const forgeSettings = z
  .array(site)
  .optional()
  .describe('The self-hosted forges that a token may be sent to');

export type Site = z.output<typeof site>;
