// What the gateway adds to a model reply, a download and an install, against the same without it.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clockedAgent, median, printedBy, report, sample, timed } from './harness.mjs';

const CLIENT = readFileSync(new URL('model-client.cjs', import.meta.url), 'utf8');
const MEBIBYTES = 1000;

export default async function (bench) {
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', 'key.pem'];
  await bench.exec('openssl', ['req', '-x509', ...key, ...subject, '-out', 'cert.pem'], { cwd: bench.dir });
  const servers = fork(new URL('servers.mjs', import.meta.url), [bench.dir]);
  const [{ ports, integrity }] = await once(servers, 'message');
  try {
    await latency(bench, ports[0]);
    await download(bench, ports[1]);
    await install(bench, ports[1], integrity);
  } finally {
    servers.disconnect();
  }
}

async function latency(bench, port) {
  const env = { ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`, ANTHROPIC_API_KEY: 'made-up-key' };
  const { cwd, roundpen } = await bench.project({ 'client.cjs': CLIENT });
  const direct = await bench.exec(process.execPath, ['client.cjs'], { cwd, env });
  const through = await roundpen(['run', '--command', 'node client.cjs', '--check', 'none'], { env });
  const added = (name) =>
    printedBy(through, name)[0] - Number(new RegExp(`${name} (\\S+)`).exec(direct.stdout)[1]);
  report(
    'added to each event of a streamed reply, p50',
    `${added('event').toFixed(2)} ms`,
    '2 ms',
    added('event') <= 2,
  );
  report(
    'added before its first event (50 kB request), p50',
    `${added('first').toFixed(2)} ms`,
    '2 ms',
    added('first') <= 2,
  );
}

async function download(bench, port) {
  const attach = [
    '--network',
    'none',
    '--log-driver',
    'none',
    bench.image,
    'dd',
    'if=/dev/zero',
    'bs=1M',
    `count=${MEBIBYTES}`,
  ];
  const raw =
    (await sample(3, () => timed(() => bench.docker(attach, { stdout: 'ignore' })))) -
    (await bench.measureB());

  const fetchAll = `fetch("https://localhost:${port}/zeros/${MEBIBYTES}").then(async ({ body }) => {
    let bytes = 0;
    for await (const chunk of body) bytes += chunk.length;
    console.log("bytes", bytes);
  })`;
  const { roundpen } = await bench.project({
    'policy.yaml': `allow: [{ host: "localhost:${port}", methods: [GET] }]`,
  });
  const env = { NODE_EXTRA_CA_CERTS: join(bench.dir, 'cert.pem') };
  const run = await roundpen(
    ['run', '--command', clockedAgent(`node -e '${fetchAll}'`), '--check', 'none', '--policy', 'policy.yaml'],
    { env },
  );
  if (printedBy(run, 'bytes')[0] !== MEBIBYTES * 2 ** 20)
    throw new Error(`The download was cut short:\n${run.stderr}`);
  const [ms] = durationsOf(run);
  const rate = (time) => ((MEBIBYTES * 1000) / time).toFixed(0);
  report(
    'download over TLS, against raw attach',
    `${(raw / ms).toFixed(2)} (${rate(ms)} of ${rate(raw)} MiB/s)`,
    '0.2',
    raw / ms >= 0.2,
  );
}

async function install(bench, port, integrity) {
  const registry = `https://localhost:${port}/`;
  const dependencies = Object.fromEntries(Object.keys(integrity).map((name) => [name, '1.0.0']));
  const lockfile = () => {
    const entries = Object.entries(integrity).map(([name, hash]) => [
      `node_modules/${name}`,
      { version: '1.0.0', resolved: `${registry}${name}/-/${name}-1.0.0.tgz`, integrity: hash },
    ]);
    return JSON.stringify({
      lockfileVersion: 3,
      packages: { '': { dependencies }, ...Object.fromEntries(entries) },
    });
  };
  const { cwd, roundpen } = await bench.project({
    'package.json': JSON.stringify({ dependencies }),
    'package-lock.json': lockfile(),
  });
  const script = clockedAgent(
    'npm ci --no-audit --no-fund --no-update-notifier && echo installed $(ls node_modules | wc -l)',
  );
  const cert = join(bench.dir, 'cert.pem');

  const mounts = [
    '-v',
    `${cwd}:/project:ro`,
    '-v',
    `${cert}:/cert.pem:ro`,
    '-e',
    'NODE_EXTRA_CA_CERTS=/cert.pem',
    '-e',
    `npm_config_registry=${registry}`,
  ];
  const measure = (run) => {
    if (printedBy(run, 'installed')[0] !== 500) throw new Error(`The install failed:\n${run.stderr}`);
    return durationsOf(run)[0];
  };
  const times = { direct: [], through: [] };
  for (let round = 0; round < 5; round++) {
    const { stdout } = await bench.docker([
      '--network',
      'host',
      ...mounts,
      bench.image,
      'sh',
      '-c',
      `cp -r /project /work; cd /work; ${script}`,
    ]);
    times.direct.push(measure({ stderr: stdout.replace(/^/gm, '│ ') }));
    const env = { NODE_EXTRA_CA_CERTS: cert, npm_config_registry: registry };
    // The round's number keeps setup's cache from answering.
    const setup = ['--setup', `(${script}) > ~/times # ${round}`, '--policy', 'npm'];
    times.through.push(
      measure(await roundpen(['run', ...setup, '--command', 'cat ~/times', '--check', 'none'], { env })),
    );
  }
  const ratio = median(times.through) / median(times.direct);
  report(
    'npm ci of 500 packages, against no gateway',
    `${ratio.toFixed(2)} times (${(median(times.through) / 1000).toFixed(1)} s)`,
    '1.3 times',
    ratio <= 1.3,
  );
}

function durationsOf(run) {
  const starts = printedBy(run, 'start');
  return printedBy(run, 'end').map((end, at) => end - starts[at]);
}
