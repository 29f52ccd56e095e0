import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { findRun } from '../../journal/runs.js';
import type { RunState } from '../../journal/state.js';
import { workDir } from '../../loop/ports.js';
import { loadOperatorConfig } from '../../loopfile/operator.js';
import { loadManaged } from '../../managed/load.js';
import { openRunServices } from '../../run/services.js';
import { refreeze } from '../../runs/resume.js';
import { sh } from '../../sandbox/run.js';
import { openTrace } from '../../telemetry/index.js';
import { UsageError } from '../../util/errors.js';
import { visible, visibleLine } from '../../util/visible.js';
import { confirmAtTerminal } from '../view/confirm.js';
import { progress, warn } from '../view/output.js';

const MAX_SESSION_MS = 12 * 3_600_000;

/** Opens a sandbox like a check's, with no way to a model. Nothing done in it is kept. */
export async function shell(
  id: string | undefined,
  flags: { iteration?: string; command?: string },
): Promise<void> {
  const { env, stdin, stdout, stderr } = process;
  const { state } = await findRun(env, process.cwd(), id);
  const snapshot = snapshotOf(state, flags.iteration);
  Object.assign(state, await refreeze(state, { env, confirm: confirmAtTerminal() }));
  const interactive = flags.command === undefined && stdin.isTTY && stdout.isTTY;
  const { signal } = new AbortController();
  const trace = await openTrace(env, loadManaged(), { state, shell: true, warn });
  const services = await openRunServices({
    state,
    env,
    config: { ...loadOperatorConfig(env), bring: [] },
    agents: [],
    timeLeftMs: () => MAX_SESSION_MS,
    record(event) {
      trace?.observe({ ...event, at: new Date().toISOString() });
      if (event.type === 'notice') progress(visibleLine(event.text));
    },
  });
  try {
    const exit = await services.step({ role: 'shell', snapshot, signal }, async (sandbox) => {
      if (interactive)
        progress(
          `This is a sandbox at ${snapshot.slice(0, 7)}. Nothing that you do here is kept. Type exit to leave.`,
        );
      const argv = sh(interactive ? terminalScript() : (flags.command ?? 'exec sh'));
      const child = sandbox.shell.spawn({
        argv,
        cwd: workDir(state.loop),
        env: interactive ? { TERM: env.TERM ?? 'xterm', CI: '' } : {},
      });
      if (interactive) stdin.setRawMode(true);
      stdin.pipe(child.stdin).on('error', () => {});
      const [exit] = await Promise.all([
        child.exit,
        relay(child.stdout, stdout, interactive),
        relay(child.stderr, stderr, interactive),
      ]);
      return exit;
    });
    process.exitCode = exit.code ?? 1;
  } finally {
    if (interactive) stdin.setRawMode(false);
    stdin.destroy();
    await services.close();
    await trace?.close();
  }
}

function snapshotOf({ id, base, head, iterations, drafts }: RunState, iteration: string | undefined): string {
  if (iteration === undefined) return head;
  const snapshots = [...iterations, ...Object.values(drafts)];
  const commit = iteration === '0' ? base : snapshots.find(({ n }) => String(n) === iteration)?.commit;
  if (commit) return commit;
  throw new UsageError(
    `Run ${id} has no snapshot for iteration ${iteration}.`,
    `\`roundpen show ${id}\` lists its iterations.`,
  );
}

/** A sandbox has no terminal of its own, so `script` makes one inside it. */
function terminalScript(): string {
  const inner = `stty rows ${process.stdout.rows} cols ${process.stdout.columns}; exec $(command -v bash || echo sh) -i`;
  return `command -v script >/dev/null && SHELL=/bin/sh exec script -qec '${inner}' /dev/null; echo 'This image has no script command, which a terminal needs. Use --command.' >&2; exit 3`;
}

/** Only a terminal session gets the sandbox's bytes as they are. */
async function relay(from: Readable, to: Writable, raw: boolean): Promise<void> {
  for await (const piece of raw
    ? from
    : createInterface({ input: from, crlfDelay: Number.POSITIVE_INFINITY })) {
    to.write(raw ? piece : `${visible(piece)}\n`);
  }
}
