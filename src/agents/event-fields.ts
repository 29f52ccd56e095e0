import { WORKSPACE } from '../sandbox/layout.js';
import { type Json, objectOf } from '../util/json.js';
import type { ParsedEvent } from './definition.js';

/** Lenient reading of an agent's JSON: a field of the wrong type counts as absent, so no event can throw. */

export function objectsOf(value: unknown): Json[] {
  return Array.isArray(value) ? value.map(objectOf) : [];
}

export function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

/** The text in a list of content blocks. */
export function textIn(blocks: unknown): string {
  return objectsOf(blocks)
    .flatMap((block) => textOf(block.text) || [])
    .join('\n');
}

export function notice(text: string): ParsedEvent {
  return { activities: [{ kind: 'notice', text }] };
}

/** Something that the agent said, unless it is blank. */
export function said(text: string): ParsedEvent {
  return text.trim() ? { activities: [{ kind: 'text', text }], message: text } : {};
}

/** A path from the root of the repository. Paths outside the workspace stay as they are. */
export function pathOf(value: unknown): string {
  const path = textOf(value);
  return path.startsWith(`${WORKSPACE}/`) ? path.slice(WORKSPACE.length + 1) : path;
}
