import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connectDocker } from '../../../src/sandbox/docker/connect.js';
import { programs } from '../../support/programs.js';
import { tempDir } from '../../support/temp.js';

const answering =
  (version = {}) =>
  (_request, response) =>
    response.end(JSON.stringify({ Version: '27.1', Os: 'linux', ...version }));

async function listening(server, ...address) {
  await once(server.listen(...address), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address();
}

const socket = (version = {}) => listening(createServer(answering(version)), join(tempDir(), 'sock'));

function selfSigned() {
  const dir = tempDir();
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', `${request} -keyout key.pem -out cert.pem`.split(' '), { cwd: dir, stdio: 'pipe' });
  execFileSync('cp', ['cert.pem', 'ca.pem'], { cwd: dir });
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => readFileSync(join(dir, name)));
  return { dir, cert, key };
}

test('says which engine answered, whatever this process has in its own environment', async () => {
  const path = await socket({ Version: '5.2', Components: [{ Name: 'Podman Engine' }] });
  const DOCKER_HOST = `unix://${path}`;
  expect(await connectDocker({ DOCKER_HOST })).toMatchObject({
    description: 'Podman 5.2',
    endpoint: DOCKER_HOST,
  });
});

test('an engine that is named and absent is an error with a cure', async () => {
  const DOCKER_HOST = `unix://${tempDir()}/none`;
  await expect(connectDocker({ DOCKER_HOST })).rejects.toMatchObject({
    name: 'EnvironmentError',
    message: expect.stringContaining(`${DOCKER_HOST} (no such socket)`),
    cure: 'Start it, or correct DOCKER_HOST.',
  });
});

test('an engine of Windows containers is refused', async () => {
  const DOCKER_HOST = `unix://${await socket({ Os: 'windows' })}`;
  await expect(connectDocker({ DOCKER_HOST })).rejects.toThrow('runs Linux containers');
});

test('over TLS, it shows its certificate and checks that of the engine', async () => {
  const { dir, cert, key } = selfSigned();
  const server = createTlsServer({ cert, key, ca: cert, requestCert: true }, answering());
  const { port } = await listening(server, 0, '127.0.0.1');
  const env = { DOCKER_HOST: `tcp://127.0.0.1:${port}`, DOCKER_TLS_VERIFY: '1' };

  expect((await connectDocker({ ...env, DOCKER_CERT_PATH: dir })).description).toBe('Docker 27.1');
  await expect(connectDocker({ ...env, DOCKER_CERT_PATH: selfSigned().dir })).rejects.toThrow('self-signed');
});

test("over ssh, it speaks through the user's own client, and keeps the connection", async () => {
  const log = join(tempDir(), 'log');
  const PATH = programs({
    ssh: `#!${process.execPath}
      require('fs').appendFileSync(${JSON.stringify(log)}, process.argv.slice(2).join(' ') + '\\n');
      process.stdin.pipe(require('net').connect(${JSON.stringify(await socket())})).pipe(process.stdout);`,
  });
  const { docker } = await connectDocker({ PATH, DOCKER_HOST: 'ssh://me@engine.test' });

  expect((await docker.version()).Version).toBe('27.1');
  expect(readFileSync(log, 'utf8')).toMatch(/^.* -l me -- engine\.test docker system dial-stdio\n$/);
});

test("ssh's own complaint is the reason given", async () => {
  const DOCKER_HOST = 'ssh://engine.test';
  const PATH = programs({ ssh: '#!/bin/sh\necho "Host key verification failed." >&2; exit 255' });
  await expect(connectDocker({ PATH, DOCKER_HOST })).rejects.toThrow('Host key verification failed.');
  await expect(connectDocker({ PATH: tempDir(), DOCKER_HOST })).rejects.toThrow('ssh is not installed');
});
