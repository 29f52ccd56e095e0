import { trialReport } from '../../init/trial.js';
import type { Listener } from '../../journal/journal.js';
import { loadLoop } from '../../loopfile/load-loop.js';
import { loadOperatorConfig } from '../../loopfile/operator.js';
import { startRun } from '../../runs/start.js';
import { openEngine } from '../../sandbox/open.js';
import { openRepository } from '../../snapshot/repository.js';
import { RoundpenError, SecurityError } from '../../util/errors.js';
import { measureAndForget } from '../process/dry-run.js';
import { confirmAtTerminal } from '../view/confirm.js';
import { liveListener } from '../view/live.js';
import { progress, warn } from '../view/output.js';

/** Runs setup and the checks of the loop that `init` wrote. The files stand whatever happens, so nothing here fails `init`. */
export async function tryLoop(
  written: string[],
  withoutPlan: boolean,
): Promise<{ passed: boolean; lines: string[] }> {
  const { env } = process;
  const cwd = process.cwd();
  try {
    // These name what a Compose file or a dev container must do without, so they are said even with no engine.
    const { warnings } = loadLoop(await openRepository(cwd, env), {});
    for (const warning of warnings) warn(warning);
    await openEngine({ ...loadOperatorConfig(env), env });

    const live = liveListener();
    const isKnown = (text: string) => warnings.includes(text) || isOnlyAbout(written, text);
    const listener: Listener = (event, state) => {
      if (event.type === 'run.started') progress('', 'Trying it in a sandbox, which spends nothing.');
      else if (event.type !== 'notice' || !isKnown(event.text)) live(event, state);
    };
    // A run reads its plan from the last commit. Setup and the checks can be tried without one.
    const overrides = withoutPlan ? { plan: undefined } : {};
    const state = await measureAndForget(
      await startRun({ cwd, env, overrides, confirm: confirmAtTerminal(), listener }),
    );
    return { passed: state.baseChecks?.every(({ passed }) => passed) ?? false, lines: trialReport(state) };
  } catch (error) {
    if (!(error instanceof RoundpenError) || error instanceof SecurityError) throw error;
    return {
      passed: false,
      lines: [`The loop was not tried. ${error.message}`, ...(error.cure ? [error.cure] : [])],
    };
  }
}

/** The new files are not committed yet, and need not be for this. */
function isOnlyAbout(written: string[], notice: string): boolean {
  const paths = /^Uncommitted work is left out \((.*?)\)/.exec(notice)?.[1]?.split(', ');
  return paths?.every((path) => written.some((name) => path.endsWith(name))) ?? false;
}
