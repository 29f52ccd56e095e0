import { TunnelSandbox } from '../tunnel/sandbox.js';
import type { SandboxSpec } from '../types.js';
import { exec } from './exec.js';
import type { Pod } from './pod.js';
import type { Pods } from './pods.js';
import { LEASE_FILE, leasedRelayCommand, limitedRunnerCommand, RENEW_EVERY_MS } from './programs.js';

/** Starts a pod, and the relay and the runner in its two containers, and holds its lease until it is disposed of. */
export async function startSandbox(pods: Pods, pod: Pod, spec: SandboxSpec): Promise<TunnelSandbox> {
  const { api } = pods;
  const { name } = pod.metadata;
  await pods.start(pod);
  const relay = await exec(api, name, 'relay', leasedRelayCommand(spec.lifetimeMs)).catch((error) => {
    pods.remove(name);
    throw error;
  });

  let renewals: NodeJS.Timeout | undefined;
  const sandbox = await TunnelSandbox.open({
    id: name,
    relay,
    startRunner: () => exec(api, name, 'workload', limitedRunnerCommand(spec.resources.diskBytes)),
    fatalLimit() {
      // With the relay gone the pod ends, and only then does its status say why.
      relay.close();
      return pods.fatalLimit(name);
    },
    async remove() {
      clearInterval(renewals);
      pods.remove(name);
    },
  });
  // A renewal also keeps the stream from looking idle, and its silence shows a connection that has dropped.
  const renew = () => sandbox.seal({ [LEASE_FILE]: `${Date.now()}\n` }).catch(() => clearInterval(renewals));
  renewals = setInterval(renew, RENEW_EVERY_MS).unref();
  void renew();
  return sandbox;
}
