import { isGvisor } from '../docker/adapt.js';
import { SEALED_DIR } from '../layout.js';
import { RUNNER_COMMAND, relayCommand } from '../tunnel/programs.js';

/**
 * Closing an exec does not end a pod, so each container's first process is a keeper, which exits once the
 * lease stops changing. The lease is a sealed file: the host renews it through the relay, and the workload
 * can only read it.
 */
export const LEASE_FILE = '.lease';
export const RENEW_EVERY_MS = 10_000;
const LEASE_SECONDS = 60;
const LEASE = `${SEALED_DIR}/${LEASE_FILE}`;
const OVER = 'over';

/** The keeper's exit code when its container has more processes than it may. */
export const TOO_MANY_PROCESSES = 75;

const OPEN_FILES = 16_384;
const BLOCK_BYTES = 512;

// Built-ins only, so it has no child for the workload to stop. As the first process, bash also reaps orphans.
const KEEPER = `rm -f "$0" "$0.clock"; trap '' HUP INT QUIT; renewed=0
while read -rt 0.5 -u 3; ((SECONDS - renewed < $1)); do
  read -r lease <${LEASE}
  [[ $lease == ${OVER} ]] && break
  [[ $lease == "$last" ]] || last=$lease renewed=$SECONDS
  for file in /sys/fs/cgroup/{,pids/}pids.current; do
    read -r count <$file && ((count > $2)) && exit ${TOO_MANY_PROCESSES}
  done
done 2>/dev/null; exit 0`;

/** The keeper shares its user with the workload, which cannot trace a program that it may not read. */
export function keeperCommand(pids: number, runtimeClass?: string): string[] {
  // gVisor runs only programs that can be read.
  const mode = isGvisor(runtimeClass) ? 555 : 111;
  const start = `keeper=/tmp/roundpen-keeper; mkdir -p ${SEALED_DIR}/claude-code 2>/dev/null || :
cp "$(command -v bash)" $keeper; chmod ${mode} $keeper; mkfifo $keeper.clock
exec env -i PATH="$PATH" $keeper -c "$1" $keeper "$2" "$3" 3<>$keeper.clock`;
  return ['/bin/sh', '-ec', start, 'sh', KEEPER, String(LEASE_SECONDS), String(pids)];
}

/** A relay that ends, as it does when its host has gone, ends the lease there and then. */
export function leasedRelayCommand(lifetimeMs: number): string[] {
  return ['/bin/sh', '-c', `"$@"; echo ${OVER} >${LEASE}`, 'sh', ...relayCommand(lifetimeMs)];
}

/** A pod has no ulimits, and is told the API server's address whether it has an account or not. */
export function limitedRunnerCommand(diskBytes: number): string[] {
  const limits = `ulimit -n ${OPEN_FILES}; ulimit -c 0; ulimit -f ${Math.ceil(diskBytes / BLOCK_BYTES)}`;
  const forget = `unset $(env | grep -o '^KUBERNETES_[A-Z0-9_]*')`;
  return ['/bin/sh', '-c', `${limits}; ${forget}; exec "$@"`, 'sh', ...RUNNER_COMMAND];
}

/** Some kernels put tunnel devices in every namespace. They are down, and cannot be deleted. */
export const REMOVE_NETWORK_COMMAND = [
  '/bin/sh',
  '-c',
  `for link in $(ls /sys/class/net); do [ $link = lo ] || ip link delete $link; done
up=$(ip -o link show up | cut -d: -f2); [ "$up" = ' lo' ] || { echo "These links are up:" $up; exit 1; }`,
];
