import { expect, test } from 'vitest';
import { pen } from './pen.js';

test('a command gets the prompt on stdin, and its stdout is its result', async () => {
  const { go } = await pen();
  const prompt = 'Fix "it" $now,\r\nplease ✓';
  const went = await go({ command: 'cat; echo; pwd; echo careful >&2; sleep 3600 &' }, [], { prompt });
  expect(went).toMatchObject({ ending: 'finished', result: `${prompt}\n/workspace` });
  expect(went.activities.map(({ text }) => text).join('\n')).toContain('careful');

  const unread = await go({ command: 'exit 7' }, [], { prompt: 'x'.repeat(1_000_000) });
  expect(unread).toMatchObject({ ending: 'failed', detail: 'exited with code 7' });
});

test('one that hangs, falls silent or is stopped ends with that reason', async () => {
  const { go } = await pen();
  const chatty = { command: 'while :; do echo still here; sleep 0.1; done' };
  expect(await go(chatty, [], { timeoutMs: 500 })).toMatchObject({ ending: 'timeout' });
  expect(await go({ command: 'sleep 3600' }, [], { idleMs: 300 })).toMatchObject({ ending: 'idle' });

  const stop = new AbortController();
  const stopped = await go(chatty, [], { signal: stop.signal, onActivity: () => stop.abort() });
  expect(stopped).toMatchObject({ ending: 'stopped', result: expect.stringContaining('still here') });
  expect(await go(chatty, [], { signal: stop.signal })).toMatchObject({ ending: 'stopped' });
});
