import { readFileSync } from 'node:fs';
import type { Breach } from './protocol.js';

/** How often the kernel has killed a process for memory, and refused a new one. */
export type BreachCounts = Record<'memory' | 'pids', number>;

export function countBreaches(): BreachCounts {
  return {
    memory: counter('oom_kill', ['memory.events', 'memory/memory.oom_control']),
    pids: counter('max', ['pids.events', 'pids/pids.events']),
  };
}

export function breachSince(before: BreachCounts): Breach | undefined {
  const now = countBreaches();
  return (['memory', 'pids'] as const).find((limit) => now[limit] > before[limit]);
}

/** `files` are the counter's places under cgroup v2 and v1. */
function counter(name: string, files: string[]): number {
  const text = files.map((file) => readIfThere(`/sys/fs/cgroup/${file}`)).join('\n');
  return Number(new RegExp(`^${name} (\\d+)$`, 'm').exec(text)?.[1] ?? 0);
}

export function readIfThere(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
