import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readIfThere } from './breaches.js';

interface Entry {
  pid: number;
  parent: number;
  session: number;
  /** In clock ticks since boot. */
  started: number;
}

export function describeProcess(pid: number): Entry | undefined {
  const stat = readIfThere(`/proc/${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [parent = 0, session = 0, threads = 0, started = 0] = [1, 3, 17, 19].map((at) => Number(fields[at]));
  // A zombie with threads is a live process whose first thread has exited.
  const dead = !stat || (fields[0] === 'Z' && threads <= 1);
  return dead ? undefined : { pid, parent, session, started };
}

/** Every live process that this one may signal, but for itself and the sandbox's first. */
function listProcesses(): Entry[] {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid && signal(pid, 0))
    .flatMap((pid) => describeProcess(pid) ?? []);
}

function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** Ends every other process of this user, at a stroke that no fork outruns. */
export async function killEverything(): Promise<void> {
  do signal(-1, 'SIGKILL');
  while (listProcesses().length > 0 && (await sleep(2, true)));
}

/**
 * Ends a command and all that it started. Each command leads a session, and one of its processes that left
 * for another and lost its parent is known by its age: it is younger than the command, and nobody else's.
 */
export async function killTree(command: Entry, otherSessions: Set<number>): Promise<void> {
  for (;;) {
    signal(-command.pid, 'SIGSTOP');
    const all = new Map(listProcesses().map((entry) => [entry.pid, entry]));
    const belongs = (entry: Entry): boolean => {
      if (entry.session === command.pid) return true;
      if (otherSessions.has(entry.session) || entry.started < command.started) return false;
      const parent = all.get(entry.parent);
      return parent ? belongs(parent) : true;
    };
    const members = [...all.values()].filter(belongs);
    signal(-command.pid, 'SIGKILL');
    if (members.length === 0) return;
    for (const { pid, session } of members) for (const target of [-session, pid]) signal(target, 'SIGKILL');
    await sleep(2);
  }
}
