import { describe, expect, test } from 'vitest';
import { chat } from '../../src/models/protocols/chat.js';
import { agentSandbox, gateOf, SKILL, scriptedProject } from './support.js';

// OpenCode and pi, which speak every API. OpenCode takes many seconds to start, so each start shows several things.

const AGENTS = [
  {
    name: 'opencode',
    write: { name: 'write', input: { filePath: '/workspace/new.txt', content: 'hay' } },
    // OpenCode would add a line to this file.
    settings: { 'opencode.json': '{ "model": "elsewhere/x" }' },
    search: { name: 'grep', input: { pattern: 'Feed the h' } },
  },
  {
    name: 'pi',
    write: { name: 'write', input: { path: 'new.txt', content: 'hay' } },
    settings: { '.pi/settings.json': '{ "defaultModel": "x", "defaultTools": ["+codemode"] }' },
    search: { name: 'codemode', input: { code: 'return await tools.read({ path: "AGENTS.md" })' } },
  },
];
const LOOP = { prompt: { text: 'Shoe the bay mare.' }, checks: ['test -f shod'] };

describe.each(AGENTS)('$name', ({ name, write, settings, search }) => {
  const files = {
    'AGENTS.md': 'Feed the horses first.',
    '.agents/skills/farrier/SKILL.md': SKILL,
    ...settings,
  };

  test("shows its work, follows the repository's instructions, and reaches for no host", async () => {
    const { runWith, shell } = await agentSandbox(name, files);
    await shell('git add -A');

    const turns = [
      { text: 'Looking.', shell: 'echo lame; exit 3' },
      { tool: write },
      { tool: search },
      'All done.',
    ];
    const outcome = await runWith({ name, effort: 'low' }, turns, { outputTokens: 9000 });
    expect(outcome, JSON.stringify(outcome.activities)).toMatchObject({
      ending: 'finished',
      result: 'All done.',
      proxied: [],
    });
    expect(outcome.activities).toEqual(
      expect.arrayContaining([
        { kind: 'text', text: 'Looking.' },
        { kind: 'tool', tool: 'bash', summary: 'echo lame; exit 3' },
        { kind: 'tool-result', text: expect.stringContaining('lame'), failed: true },
        { kind: 'edit', path: 'new.txt' },
        { kind: 'tool-result', text: expect.stringContaining('Feed the horses'), failed: false },
      ]),
    );
    const [{ raw, body }] = outcome.requests;
    for (const told of ['the prompt', 'the briefing', 'Feed the horses', 'farrier'])
      expect(raw).toContain(told);
    expect(body).toMatchObject({
      model: 'claude-sonnet-5-6',
      max_tokens: 9000,
      output_config: { effort: 'low' },
    });
    expect(outcome.requests).toHaveLength(turns.length);
    expect(await shell('git diff --name-only; git ls-files --others')).toBe('new.txt');
  });

  test('ignores those instructions when bare, leaves a long wait to the host, and says why it failed', async () => {
    const { runWith } = await agentSandbox(name, files);
    const limited = {
      status: 429,
      headers: { 'retry-after': '3600' },
      message: 'Rate limit.',
      times: Infinity,
    };
    const outcome = await runWith({ name, model: 'openrouter/qwen/qwen3-coder', bare: true }, [limited], {
      mcp: { wiki: 'https://wiki.test/mcp' },
    });
    expect(outcome.requests[0].raw).toContain('the briefing');
    expect(outcome.requests[0].raw).not.toMatch(/Feed the horses|farrier/);
    expect(new Set(outcome.proxied)).toEqual(new Set(['CONNECT wiki.test:443']));
    expect(outcome).toMatchObject({ ending: 'failed', detail: expect.stringContaining('Rate limit') });
    expect(outcome.requests.length).toBeLessThanOrEqual(3);
    expect(() => chat.inspect(outcome.requests[0].body, { tools: [], urls: false })).not.toThrow();
  });

  test('is held at the gate, and is told once to wrap up', async () => {
    const { runWith, seal } = await agentSandbox(name);
    const late = async () => {
      await seal({ 'wrap-up.txt': 'Wrap up now.\n' });
      return { shell: 'true' };
    };
    const outcome = await runWith(
      { name, model: 'local/qwen3:8b', effort: 'high' },
      ['Done?', late, { shell: 'true' }, 'Stopping.'],
      {
        gate: gateOf('echo "hoof is loose"; false'),
      },
    );
    expect(outcome).toMatchObject({ ending: 'finished', result: 'Stopping.' });
    expect(outcome.requests[0].body).toMatchObject({ model: 'qwen3:8b', reasoning_effort: 'high' });
    expect(outcome.requests[1].raw).toMatch(/Done\?.*hoof is loose/);
    expect(outcome.requests.map(({ raw }) => raw.split('Wrap up now').length - 1)).toEqual([0, 0, 1, 1]);
  });

  test('completes a loop through the gateway, in one conversation that falls back to another provider', async () => {
    const agent = { name, model: 'anthropic/claude-opus-5-6', fallbackModel: 'openai/gpt-6.2-sol' };
    const turn = ({ body, raw }) => {
      const isSecond = raw.includes('Iteration 2');
      if (isSecond && body.model === 'claude-opus-5-6')
        return { status: 400, message: 'Your credit balance is too low.' };
      if (raw.includes(isSecond ? 'shod 4' : 'trimmed 4')) return 'The near hind is done.';
      return {
        shell: isSecond ? 'echo "shod $((2 + 2))" | tee shod' : 'echo "trimmed $((2 + 2))" | tee trimmed',
      };
    };
    const it = await scriptedProject({ ...LOOP, agent, context: 'continue' }, () => Array(10).fill(turn));
    const run = await it.json('run');

    expect(run, run.stderr).toMatchObject({
      status: 'complete',
      iterations: Array(2).fill({ verdict: 'accepted', ending: 'finished' }),
    });
    expect(it.requests.at(-1).body.model).toBe('gpt-6.2-sol');
    expect(it.requests.at(-1).raw).toMatch(/trimmed 4.*The near hind is done.*Iteration 2/);
    expect(run.costUsd).toBeGreaterThan(0);
    expect((await it.roundpen('logs', '--json')).stdout).not.toMatch(/"allowed":false|"estimated"/);
  });
});

test('OpenCode is ended, with the cause, when its own prompt fills the context', async () => {
  const { runWith } = await agentSandbox('opencode');
  const turn = ({ body }) =>
    body.tools?.length ? { shell: 'true', usage: { input: 8000 } } : { text: 'A summary.', usage: {} };
  const outcome = await runWith({ name: 'opencode', model: 'local/m' }, Array(10).fill(turn), {
    env: { ROUNDPEN_LOCAL_CONTEXT_TOKENS: '8192' },
    timeoutMs: 150_000,
  });
  expect(outcome).toMatchObject({
    ending: 'failed',
    detail: expect.stringContaining('context is too small'),
    result: '',
  });
  expect(outcome.of('notice')).toHaveLength(2);
});

test("an ACP agent, OpenCode's, completes a loop and is held at the gate", async () => {
  const provider = {
    gateway: {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: '{env:OPENAI_BASE_URL}', apiKey: '{env:OPENAI_API_KEY}' },
      models: { 'gpt-5': {} },
    },
  };
  const settings = {
    $schema: 'https://opencode.ai/config.json',
    provider,
    model: 'gateway/gpt-5',
    permission: { bash: 'ask' },
    agent: { title: { disable: true } },
  };
  const loop = { ...LOOP, agent: { command: 'opencode acp --pure', acp: true }, gate: true };
  const turns = ['Done?', { text: 'Shoeing.', shell: 'touch shod; echo nailed' }, 'Done!'];
  const it = await scriptedProject(loop, () => turns, { 'opencode.json': JSON.stringify(settings) });
  const run = await it.json('run');

  expect(run, run.stderr).toMatchObject({
    status: 'complete',
    iterations: [{ verdict: 'accepted', ending: 'finished' }],
  });
  expect(it.requests[0].raw).toMatch(/unattended loop.*Shoe the bay mare.*Iteration 1/);
  expect(it.requests[1].raw).toContain('These checks still fail');
  const events = (await it.roundpen('logs', '--json')).stdout.split('\n').map((line) => JSON.parse(line));
  expect(events.flatMap(({ activity }) => activity ?? []).filter(({ kind }) => kind !== 'output')).toEqual([
    { kind: 'text', text: 'Done?' },
    { kind: 'notice', text: expect.stringContaining('The gate sent') },
    { kind: 'text', text: 'Shoeing.' },
    { kind: 'tool', tool: 'execute', summary: 'touch shod; echo nailed' },
    { kind: 'tool-result', text: expect.stringContaining('nailed'), failed: false },
    { kind: 'text', text: 'Done!' },
  ]);
});
