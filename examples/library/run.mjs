// Runs a loop from a program. Start it in a git repository: node run.mjs
import { runLoop } from 'roundpen';

const run = await runLoop({
  loop: {
    agent: { command: 'echo hello > greeting.txt' }, // or 'claude'
    prompt: { text: 'Write a greeting in greeting.txt.' },
    checks: ['grep -q hello greeting.txt'],
    limits: { iterations: 3, usd: 1 },
  },
  signal: AbortSignal.timeout(10 * 60_000),
  onEvent(event) {
    if (event.type === 'iteration.ended') console.log(`${event.n}: ${event.verdict}`);
  },
});

console.log(`${run.status}; see it with: roundpen diff ${run.id}`);
