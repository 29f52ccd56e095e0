// Times streamed model replies: to the first event, and each later one from when the server sent it.
const { request } = require('node:http');

const body = JSON.stringify({
  model: 'claude-haiku-5-5',
  max_tokens: 4096,
  stream: true,
  messages: [{ role: 'user', content: 'Hello. '.repeat(7000) }],
});
const headers = { 'content-type': 'application/json', 'x-api-key': process.env.ANTHROPIC_API_KEY };
const since = (time) => Number(process.hrtime.bigint() - time) / 1e6;
const times = { first: [], event: [] };

async function call() {
  const started = process.hrtime.bigint();
  const response = await new Promise((resolve) =>
    request(`${process.env.ANTHROPIC_BASE_URL}/v1/messages`, { method: 'POST', headers }, resolve).end(body),
  );
  for await (const chunk of response) {
    if (chunk.includes('message_start')) times.first.push(since(started));
    for (const [, sent] of String(chunk).matchAll(/sent (\d+)/g)) times.event.push(since(BigInt(sent)));
  }
}

(async () => {
  for (let count = 0; count < 200; count++) await call();
  for (const [name, values] of Object.entries(times))
    console.log(name, values.sort((a, b) => a - b)[Math.floor(values.length / 2)]);
})();
