import { randomBytes } from 'node:crypto';
import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDir } from '../lib/shell.mjs';

/** These addresses exist only in the cluster's own network namespace. */
export const NODE_ADDRESS = '10.200.0.1';
const POD_SUBNET = '10.201.0.0/24';

/** Served twice from one folder: on the machine's loopback for Docker's pushes, and on the cluster's for pulls. */
export const REGISTRY = '127.0.0.1:25117';
export const PAUSE_IMAGE = `${REGISTRY}/roundpen:pause`;

export function kubeconfig(dir, token) {
  const cluster = { server: 'https://127.0.0.1:6443', 'certificate-authority': join(dir, 'cert.pem') };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  });
}

/** Writes the files that node.sh starts its programs with. */
export function writeSettings(dir, tools) {
  const token = randomBytes(16).toString('hex');
  for (const folder of ['cni', 'plugins']) mkdirSync(join(dir, folder));
  for (const name of ['ptp', 'host-local', 'loopback'])
    copyFileSync(join(tools.cni, name), join(dir, 'plugins', name));
  copyFileSync(new URL('isolate.sh', import.meta.url), join(dir, 'plugins/isolate'));
  chmodSync(join(dir, 'plugins/isolate'), 0o755);

  const files = {
    'tokens.csv': `${token},admin,admin,system:masters\n`,
    'admin.json': kubeconfig(dir, token),
    'containerd.toml': containerd(dir),
    'kubelet.json': JSON.stringify(kubelet(dir)),
    'registry.json': JSON.stringify({
      version: '0.1',
      log: { level: 'error' },
      storage: { filesystem: { rootdirectory: cacheDir('kubernetes/registry') } },
      http: { addr: REGISTRY },
    }),
    'cni/pods.conflist': JSON.stringify({
      cniVersion: '0.4.0',
      name: 'pods',
      plugins: [{ type: 'ptp', ipam: { type: 'host-local', subnet: POD_SUBNET } }, { type: 'isolate' }],
    }),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
}

const containerd = (dir) => `version = 2
root = "${dir}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
stats_collect_period = 2
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "${dir}/plugins"
conf_dir = "${dir}/cni"
`;

const kubelet = (dir) => ({
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  oomScoreAdj: 0,
  resolvConf: '',
  volumePluginDir: join(dir, 'volume-plugins'),
  // The disk is the machine's, and how full it is is none of the cluster's business.
  evictionHard: { 'memory.available': '1Mi', 'nodefs.available': '1Mi' },
  imageGCHighThresholdPercent: 100,
});
