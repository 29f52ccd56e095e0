import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDir, ensurePrograms, exitCodeOf, Failure, findProgram, run, say } from '../lib/shell.mjs';

const VERSION = '1.34';
const FROM_CONDA = [...['server', 'node', 'client'].map((part) => `kubernetes-${part}=${VERSION}`), 'etcd'];

/** Installs what a cluster is made of, and gives the folders that hold its programs. */
export async function ensureClusterTools() {
  await ensurePrograms({ containerd: 'containerd', runc: 'runc', ip: 'iproute2', openssl: 'openssl' });
  const kubernetes = await cached(`kubernetes-${VERSION}`, fromConda);
  const debian = await cached('debian', unpackFromDebian);
  return {
    bin: join(kubernetes, 'bin'),
    registry: join(debian, 'usr/bin/docker-registry'),
    cni: join(debian, 'usr/lib/cni'),
  };
}

/** A download that was cut short is never taken for a whole one. */
async function cached(name, fill) {
  const dir = join(cacheDir('kubernetes'), name);
  if (existsSync(dir)) return dir;
  rmSync(`${dir}.part`, { recursive: true, force: true });
  await fill(`${dir}.part`);
  renameSync(`${dir}.part`, dir);
  return dir;
}

async function fromConda(dir) {
  if (!findProgram('micromamba')) {
    throw new Failure('Kubernetes is installed from conda-forge, which needs micromamba on PATH.');
  }
  say(`Installing Kubernetes ${VERSION} and etcd from conda-forge`);
  await run(['micromamba', 'create', '-qy', '-p', dir, '-c', 'conda-forge', ...FROM_CONDA]);
}

/** Unpacked and not installed, since the registry's package would start a service on the machine. */
async function unpackFromDebian(dir) {
  say("Unpacking a registry and network plugins from the distribution's packages");
  const cwd = cacheDir('kubernetes/debian.part');
  const quiet = { cwd, stdio: ['ignore', 'ignore', 'inherit'] };
  await exitCodeOf(['apt-get', '-qq', 'update'], quiet);
  const asRoot = ['-o', 'APT::Sandbox::User=root'];
  await run(
    ['apt-get', '-qq', ...asRoot, 'download', 'docker-registry', 'containernetworking-plugins'],
    quiet,
  );
  for (const file of readdirSync(cwd)) await run(['dpkg', '-x', file, dir], quiet);
}
