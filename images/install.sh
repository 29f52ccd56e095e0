# Installs the packages named as arguments, and the tools that roundpen uses where they are missing.
# The host's proxy and certificates lie beside this script, and go with it before the layer is stored.
set -eu
here=$(dirname "$0")
trap 'rm -rf "$here"' EXIT

has() {
  command -v "$1" > /dev/null
}

has git || set -- "$@" git
has bash || set -- "$@" bash
has xargs || set -- "$@" findutils
has cmp || set -- "$@" diffutils
if has dpkg-query; then
  for package; do
    shift
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] || set -- "$@" "$package"
  done
fi
[ $# -gt 0 ] || exit 0

. "$here/proxy.sh"
ca=$here/ca.pem
cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt >> "$ca" 2> /dev/null || true
export SSL_CERT_FILE="$ca" CURL_CA_BUNDLE="$ca" DEBIAN_FRONTEND=noninteractive

if has apt-get; then
  # Packages may not start their services: this container shares the engine's network.
  if [ ! -e /usr/sbin/policy-rc.d ]; then
    printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
  fi
  apt-get -q -o Acquire::https::CAInfo="$ca" update
  apt-get -q -o Acquire::https::CAInfo="$ca" install -y --no-install-recommends "$@"
  apt-get clean
  rm -rf /var/lib/apt/lists/*
elif manager=$(command -v dnf || command -v microdnf || command -v yum); then
  "$manager" --setopt=sslcacert="$ca" install -y "$@"
  "$manager" clean all
elif has zypper; then
  zypper --non-interactive install --no-recommends "$@"
  zypper clean --all
else
  echo "roundpen: it has none of apt, dnf, yum and zypper to install $*" >&2
  exit 1
fi
