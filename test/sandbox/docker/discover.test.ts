import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { discover } from '../../../src/sandbox/docker/discover.js';

const find = (env, files = {}) => discover({ HOME: '/home/u', ...env }, (path) => files[path]);
const only = (env, files = {}) => {
  const { endpoints } = find(env, files);
  expect(endpoints).toHaveLength(1);
  return endpoints[0];
};

const folder = (name) => createHash('sha256').update(name).digest('hex');
const context = (name, Host, more = {}) => ({
  [`/home/u/.docker/contexts/meta/${folder(name)}/meta.json`]: JSON.stringify({
    Name: name,
    Endpoints: { docker: { Host, ...more } },
  }),
});
const current = (name) => ({ '/home/u/.docker/config.json': JSON.stringify({ currentContext: name }) });

describe('DOCKER_HOST', () => {
  test.each([
    ['unix:///run/x.sock', { kind: 'socket', path: '/run/x.sock' }],
    ['tcp://engine.test:1234', { kind: 'tcp', host: 'engine.test', port: 1234, tls: undefined }],
    ['engine.test', { kind: 'tcp', host: 'engine.test', port: 2375 }],
    ['tcp://[::1]:99', { kind: 'tcp', host: '::1', port: 99 }],
    ['ssh://engine.test', { args: ['--', 'engine.test', 'docker', 'system', 'dial-stdio'] }],
  ])('reads %s', (DOCKER_HOST, endpoint) => {
    expect(only({ DOCKER_HOST })).toMatchObject(endpoint);
  });

  test("passes ssh's user, port and remote socket on", () => {
    expect(only({ DOCKER_HOST: 'ssh://me@engine.test:2222/run/x.sock' }).args.join(' ')).toBe(
      '-l me -p 2222 -- engine.test docker --host unix:///run/x.sock system dial-stdio',
    );
  });

  test('takes certificates from DOCKER_CERT_PATH, and verifies only when asked to', () => {
    const files = { '/certs/ca.pem': 'CA', '/certs/cert.pem': 'CERT', '/certs/key.pem': 'KEY' };
    const env = { DOCKER_HOST: 'tcp://engine.test', DOCKER_CERT_PATH: '/certs' };
    expect(only({ ...env, DOCKER_TLS_VERIFY: '1' }, files)).toMatchObject({
      port: 2376,
      tls: { ca: 'CA', cert: 'CERT', key: 'KEY', rejectUnauthorized: true },
    });
    expect(only({ ...env, DOCKER_TLS: '1' }, files).tls.rejectUnauthorized).toBe(false);
    expect(only(env, files).tls).toBeUndefined();
  });

  test.each(['ftp://engine.test', 'unix://', 'tcp://', 'ssh://me:hunter2@engine.test'])(
    'refuses %s without repeating it',
    (DOCKER_HOST) => {
      expect(() => find({ DOCKER_HOST })).toThrow(/^The address in DOCKER_HOST is not that of an engine\.$/);
    },
  );
});

describe('contexts', () => {
  const files = { ...current('a'), ...context('a', 'unix:///a.sock'), ...context('b', 'unix:///b.sock') };

  test('DOCKER_HOST beats DOCKER_CONTEXT, which beats the current context', () => {
    expect(only({}, files).path).toBe('/a.sock');
    expect(only({ DOCKER_CONTEXT: 'b' }, files).path).toBe('/b.sock');
    expect(only({ DOCKER_CONTEXT: 'b', DOCKER_HOST: 'unix:///c.sock' }, files).path).toBe('/c.sock');
  });

  test('a context brings its own certificates', () => {
    const ca = { [`/home/u/.docker/contexts/tls/${folder('far')}/docker/ca.pem`]: 'CA' };
    const { tls } = only({ DOCKER_CONTEXT: 'far' }, { ...context('far', 'tcp://engine.test:2376'), ...ca });
    expect(tls).toMatchObject({ ca: 'CA', rejectUnauthorized: true });
  });

  test('a missing context or a broken config is an error, not a reason to guess', () => {
    expect(() => find({}, current('gone'))).toThrow('no Docker context named "gone"');
    expect(() => find({ DOCKER_CONFIG: '/c' }, { '/c/config.json': '{' })).toThrow('/c/config.json is not');
  });

  test('the default context means the usual sockets, Docker first and Podman last', () => {
    const { setting, endpoints } = find({ XDG_RUNTIME_DIR: '/run/user/1' }, current('default'));
    const paths = endpoints.map(({ path }) => path);
    expect(setting).toBeUndefined();
    expect(paths.slice(0, 2)).toEqual(['/var/run/docker.sock', '/run/user/1/docker.sock']);
    expect(paths).toContain('/home/u/.colima/default/docker.sock');
    expect(paths.at(-1)).toBe('/run/podman/podman.sock');
  });
});
