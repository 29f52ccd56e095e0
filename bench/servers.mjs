// The far ends of the gateway's benchmarks, on loopback, in a process of their own so that they delay no client.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import tar from 'tar-stream';

const [dir] = process.argv.slice(2);
const MEBIBYTE = Buffer.alloc(2 ** 20);

/** Each piece of text is the time at which it was sent. */
async function model(request, response) {
  await buffer(request);
  const send = (type, fields) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: { model: 'claude-haiku-5-5', usage: { input_tokens: 1, output_tokens: 1 } },
  });
  for (let piece = 0; piece < 5; piece++) {
    await sleep(5);
    send('content_block_delta', {
      index: 0,
      delta: { type: 'text_delta', text: `sent ${process.hrtime.bigint()}` },
    });
  }
  send('message_delta', { delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 5 } });
  send('message_stop', {});
  response.end();
}

async function packageOf(name) {
  const pack = tar.pack();
  pack.entry({ name: 'package/package.json' }, JSON.stringify({ name, version: '1.0.0' }));
  for (let file = 0; file < 10; file++)
    pack.entry({ name: `package/${file}.js` }, `// ${crypto.randomUUID()}\n`.repeat(100));
  pack.finalize();
  return [name, gzipSync(await buffer(pack))];
}
const packages = new Map(
  await Promise.all(Array.from({ length: 500 }, (_, at) => packageOf(`package-${at}`))),
);

function files(request, response) {
  const [, first, second] = request.url.split('/');
  if (first === 'zeros') Readable.from(Array(Number(second)).fill(MEBIBYTE)).pipe(response);
  else if (packages.has(first)) response.end(packages.get(first));
  else response.writeHead(404).end();
}

const tls = { key: readFileSync(`${dir}/key.pem`), cert: readFileSync(`${dir}/cert.pem`) };
const servers = [http.createServer(model), https.createServer(tls, files)].map((server) =>
  server.listen(0, '127.0.0.1'),
);
await Promise.all(servers.map((server) => once(server, 'listening')));
process.send({
  ports: servers.map((server) => server.address().port),
  integrity: Object.fromEntries(
    [...packages].map(([name, bytes]) => [
      name,
      `sha512-${createHash('sha512').update(bytes).digest('base64')}`,
    ]),
  ),
});
process.on('disconnect', () => process.exit());
