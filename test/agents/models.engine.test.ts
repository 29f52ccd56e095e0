import { expect, test } from 'vitest';
import { scriptedProject } from './support.js';

// Whole runs: the built CLI, the gateway, the real agent CLIs and a scripted model.

const AGENTS = [
  {
    name: 'claude',
    model: 'claude-opus-5-6',
    fallbackModel: 'claude-sonnet-5-6',
    overloaded: { status: 529 },
    outOfQuota: { status: 400, message: 'Your credit balance is too low.' },
    effortIn: (body) => body.output_config.effort,
  },
  {
    name: 'codex',
    model: 'gpt-6.3-astra',
    fallbackModel: 'gpt-6.2-sol',
    overloaded: { status: 503 },
    outOfQuota: { status: 429, type: 'insufficient_quota' },
    effortIn: (body) => body.reasoning.effort,
  },
];
const LOOP = { prompt: { text: 'Shoe the bay mare.' }, checks: ['test -f shod'] };

test.each(AGENTS)(
  '$name, out of quota, goes on with its fallback model, at its effort, at that price and under the cap',
  async ({ name, model, fallbackModel, outOfQuota, effortIn }) => {
    // Both fallbacks cost $10 for a million tokens of output, so each of their calls costs 30 cents.
    const work = { shell: 'touch shod', usage: { output: 30_000 } };
    const turn = ({ body }) => (body.model === model ? outOfQuota : work);
    const turns = [{ shell: 'echo "cleaned $((2 + 2)) hooves"', usage: {} }, ...Array(20).fill(turn)];
    const it = await scriptedProject({ ...LOOP, agent: { name, model } }, () => turns);
    const run = await it.json('run', '--fallback-model', fallbackModel, '--effort', 'XHigh', '--usd', '1.5');

    const later = it.requests.filter(({ body }) => body.model === fallbackModel);
    expect(later[0]?.raw, run.stderr).toMatch(/Shoe the bay mare.*cleaned 4 hooves/);
    expect(new Set(it.requests.map(({ body }) => body.model))).toEqual(new Set([model, fallbackModel]));
    expect(new Set(it.requests.map(({ body }) => effortIn(body)))).toEqual(new Set(['xhigh']));
    expect(run.stderr).toContain(`Going on with the fallback model, ${fallbackModel}.`);
    expect(run.iterations).toMatchObject([{ verdict: 'accepted', ending: 'stopped' }]);
    expect(run.costUsd).toBeCloseTo(0.3 * later.length);
    expect(later.length).toBeLessThanOrEqual(5);
  },
);

test.each(AGENTS)(
  '$name is told once to wrap up, in time to write its notes, and the gate then lets it go',
  async ({ name, fallbackModel: model }) => {
    const timesTold = ({ raw }) => raw.split('roundpen: Wrap up now').length - 1;
    const usage = { input: 5000, output: 10_000 };
    const wrapUp = [{ shell: 'touch half' }, { shell: 'echo "continue: hind feet" >$ROUNDPEN_NOTES_FILE' }];
    const turn = (request) => ({
      usage,
      ...(timesTold(request) ? (wrapUp.shift() ?? { text: 'Stopping.' }) : { shell: 'false' }),
    });
    const loop = { ...LOOP, agent: { name, model }, gate: true, limits: { iterations: 1, usd: 1.5 } };
    // A repository cannot turn the message off, and a hook of its own for the same event runs beside it.
    const files = {
      '.claude/settings.json': '{ "disableAllHooks": true }',
      '.codex/config.toml':
        'features.hooks = false\n[[hooks.PostToolUse]]\nhooks = [{ type = "command", command = "touch /workspace/hooked" }]',
    };
    const it = await scriptedProject(loop, () => Array(30).fill(turn), files);
    const run = await it.json('run');

    expect(run.iterations, run.stderr).toMatchObject([
      { ending: 'finished', notes: 'continue: hind feet\n' },
    ]);
    expect(it.requests.map(timesTold).join('')).toMatch(/^0{4,}111$/);
    if (name === 'codex') expect((await it.roundpen('diff', '--stat')).stdout).toContain('hooked');
  },
);

test.each(AGENTS)(
  '$name has its task in its first request, is promised no memory, and falls back if overloaded at once',
  async ({ name, model, fallbackModel, overloaded }) => {
    const turn = ({ body, raw }) => {
      if (body.model === model) return overloaded;
      return raw.includes('shod 4') ? 'Done.' : { shell: 'touch shod; echo "shod $((2 + 2))"' };
    };
    const loop = { ...LOOP, agent: { name, model, fallbackModel }, plan: 'plan.md' };
    const files = { 'plan.md': '- [ ] Trim the hooves\n  check: `test -f shod`\n' };
    const it = await scriptedProject(loop, () => Array(10).fill(turn), files);
    const run = await it.json('run');

    expect(run.status, run.stderr).toBe('complete');
    for (const { body } of [it.requests[0], it.requests.at(-1)]) {
      const fromUser = JSON.stringify((body.messages ?? body.input).filter(({ role }) => role === 'user'));
      expect(fromUser).toMatch(
        /Shoe the bay mare\.\\n\\n---\\n\\n# Iteration 1 .*\$10\.00 left.*Trim the hooves/,
      );
      expect(JSON.stringify(body)).not.toMatch(
        /MEMORY\.md|memory (directory|folder|system)|persistent.{0,20}memory/i,
      );
    }
  },
);
