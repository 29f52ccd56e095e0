// The job that runs the agent. It needs no right to write.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { cloneAt } from './lib/clone.mjs';
import { codeRef, eventText, trustedRef } from './lib/event.mjs';
import {
  input,
  inputLines,
  readEvent,
  readJson,
  roundpen,
  scratchDir,
  setOutputs,
  step,
} from './lib/job.mjs';

await step(async () => {
  const event = readEvent();
  const clone = await cloneAt(trustedRef(event));
  const base = await clone.fetch(input('base') || codeRef(event, process.env));
  const options = { cwd: clone.dir, stdio: ['ignore', 'inherit', 'inherit'] };
  const trusted = inputLines('trust');
  if (trusted.length > 0) await roundpen(['trust', '--', ...trusted], options);

  const dir = scratchDir();
  const inputs = [...eventInput(event), ...inputLines('input').map((file) => resolve(file))];
  const flags = [...inputLines('flags'), ...inputs.map((file) => `--input=${file}`)];
  const args = ['run', ...flags, `--base=${base}`, `--out=${dir}`, '--', ...inputLines('loop')];
  const running = roundpen(args, { ...options, reject: false });
  // A cancelled job has only seconds, so the run stops at once and leaves what it has.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => running.kill('SIGTERM'));
  const { exitCode = 143 } = await running;

  if (existsSync(join(dir, 'summary.md'))) publish(dir);
  return exitCode;
});

/** Code that the workflow picked with `base` may be anyone's, so it too marks the run as untrusted. */
function eventInput(event) {
  const text = eventText(event) || (input('base') && `The code is at ${input('base')}.`);
  if (!text) return [];
  const file = join(scratchDir(), 'event.md');
  writeFileSync(file, text);
  return [file];
}

function publish(dir) {
  const { id, status, base, head } = readJson(join(dir, 'run.json'));
  appendFileSync(process.env.GITHUB_STEP_SUMMARY, readFileSync(join(dir, 'summary.md')));
  setOutputs({ id, status, changed: head !== base, dir });
}
