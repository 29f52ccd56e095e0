#!/bin/bash
# A one-node cluster. This is the first process of new network, mount and pid namespaces, so all of it ends
# with this script. Its working folder holds what settings.mjs wrote.
set -eu
[ $$ = 1 ] || { echo 'This runs only in namespaces of its own: use npm run test:kubernetes.' >&2; exit 1; }
address=$1 registry=$2

# The folders that the programs insist on are this namespace's own.
for dir in /run /var/lib /var/log; do mount -t tmpfs tmpfs $dir; done
mount --make-rshared /
ip link set lo up
ip address add "$address/32" dev lo

openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=cluster -keyout key.pem -out cert.pem \
  -addext "subjectAltName=IP:127.0.0.1,IP:$address" 2> /dev/null

start() {
  "${@:2}" > "$1.log" 2>&1 &
}

# The kubelet sets these unless they have its values. It sees plain files, and the machine keeps its own.
kubelet_without_sysctls() {
  unshare --mount --propagation unchanged sh -ec '
    mount --make-slave /proc
    mount --bind /proc/sys /proc/sys
    mount -o remount,bind,ro /proc/sys
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
      kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
      file=$(mktemp -p /run)
      echo "${setting#*=}" > "$file"
      [ ! -e "/proc/sys/${setting%=*}" ] || mount --bind "$file" "/proc/sys/${setting%=*}"
    done
    exec kubelet "$@"' sh "$@"
}

start registry "$registry" serve registry.json
start containerd containerd --config containerd.toml
start etcd etcd --data-dir /run/etcd --unsafe-no-fsync --log-level warn
start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
  --tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv \
  --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 --kubelet-preferred-address-types InternalIP \
  --service-account-issuer https://cluster.test --service-account-key-file cert.pem \
  --service-account-signing-key-file key.pem
until kubectl --kubeconfig admin.json get --raw /readyz > /dev/null 2>&1; do
  kill -0 $!
  sleep 1
done
start controllers kube-controller-manager --kubeconfig admin.json --leader-elect=false --secure-port 0 \
  --controllers serviceaccount,resourcequota,nodelifecycle
start scheduler kube-scheduler --kubeconfig admin.json --leader-elect=false --secure-port 0
start kubelet kubelet_without_sysctls --config kubelet.json --kubeconfig admin.json --root-dir "$PWD/kubelet" \
  --cert-dir "$PWD/kubelet/pki" --hostname-override node --node-ip "$address"
wait $!
