import { WORKSPACE } from '../sandbox/layout.js';

/** A path in the sandbox as its repository knows it. Paths outside the workspace stay as they are. */
export function workspacePath(path: string): string {
  return path.startsWith(`${WORKSPACE}/`) ? path.slice(WORKSPACE.length + 1) : path;
}
