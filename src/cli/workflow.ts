import { loadScript } from '../fleet/script.js';
import { launch } from '../run/launch.js';
import { attend } from './attend.js';
import type { RunFlags } from './flags.js';
import { launchFrom } from './run.js';

export async function workflow(
  file: string,
  args: string[],
  flags: RunFlags & { loop?: string },
): Promise<void> {
  const request = await launchFrom(flags.loop, flags);
  const journal = await launch({
    ...request,
    overrides: { ...request.overrides, workflow: { file, args } },
    vet: ({ workflow }) => workflow && loadScript(workflow),
  });
  await attend(journal, flags);
}
