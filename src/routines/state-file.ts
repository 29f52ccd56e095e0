import { readFileSync } from 'node:fs';
import { writeWhole } from '../host/write-whole.js';
import { EnvironmentError, messageOf, unlessMissing } from '../util/errors.js';

/** Versioned JSON files, written atomically so that a power cut cannot damage them. */

const FORMAT = 1;

export function writeStateFile(file: string, value: object): void {
  writeWhole(file, JSON.stringify({ ...value, format: FORMAT }), { durable: true });
}

export function readStateFile<T>(file: string): T | undefined {
  const text = unlessMissing(() => readFileSync(file, 'utf8'));
  if (text === undefined) return undefined;
  let stored: { format?: unknown } | null;
  try {
    stored = JSON.parse(text);
  } catch (error) {
    throw new EnvironmentError(`${file} is damaged: ${messageOf(error)}`, 'Move it away.');
  }
  if (stored?.format === FORMAT) return stored as T;
  throw new EnvironmentError(`${file} is from a newer roundpen.`, 'Upgrade roundpen, or move the file away.');
}
