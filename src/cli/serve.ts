import { z } from 'zod';
import { loadOperatorConfig } from '../config/operator.js';
import { parseWith } from '../config/parse.js';
import { resolvePolicyNames } from '../config/policy-names.js';
import { count } from '../config/units.js';
import { Stopper } from '../run/control.js';
import { visibleLine } from '../text/visible.js';
import { describeOn } from '../triggers/routines.js';
import { serve as serveRoutines } from '../triggers/serve.js';
import { confirmAtTerminal } from './confirm.js';
import { print, progress, safeJson, table } from './output.js';
import { stopOnSignals } from './signals.js';

interface ServeFlags {
  host: string;
  port: string;
  concurrency: string;
  remote?: string;
  draftPr?: boolean;
  policy?: string[];
  allowUntrustedWrites?: boolean;
  json?: boolean;
}

const numbers = z.object({
  '--host': z.string().min(1, 'must not be empty'),
  '--port': z
    .string()
    .refine((text) => /^\d+$/.test(text) && Number(text) <= 65_535, 'needs a number up to 65535')
    .transform(Number),
  '--concurrency': count,
});

export async function serve(flags: ServeFlags): Promise<void> {
  const { env } = process;
  const cwd = process.cwd();
  const given = parseWith(
    numbers,
    { '--host': flags.host, '--port': flags.port, '--concurrency': flags.concurrency },
    'serve',
  );
  const stopper = new Stopper();
  stopOnSignals(stopper, { isWorking: () => false });
  await serveRoutines({
    ...{
      env,
      cwd,
      stopper,
      host: given['--host'],
      port: given['--port'],
      concurrency: given['--concurrency'],
    },
    remote: flags.remote ?? loadOperatorConfig(env).push.remote ?? 'origin',
    draftPr: flags.draftPr,
    policy: resolvePolicyNames(flags.policy ?? [], cwd),
    allowUntrustedWrites: flags.allowUntrustedWrites,
    confirm: confirmAtTerminal(),
    log: (text) => progress(`${new Date().toISOString()} ${visibleLine(text)}`),
    onListening(url, routines) {
      print(flags.json ? safeJson({ schemaVersion: 1, url }) : url);
      progress(
        ...table(routines.map(({ name, on }) => [`  ${name}`, visibleLine(describeOn(on).join('; '))])),
        flags.draftPr ? 'Results become draft pull requests.' : 'Results wait for review: roundpen ls',
      );
    },
  });
}
