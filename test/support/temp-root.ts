import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives the whole run one temporary folder, so that nothing outlasts it, whoever made it and however late. */
export default function setup() {
  const root = mkdtempSync(join(tmpdir(), 'roundpen-test-'));
  process.env.TMPDIR = root;
  return () => rmSync(root, { recursive: true, force: true, maxRetries: 3 });
}
