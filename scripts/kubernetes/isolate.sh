#!/bin/sh
# A CNI plugin that stands in for a NetworkPolicy controller, which the cluster's plugins lack. It does what
# the shipped policy asks for: nothing that a sandbox in the shipped namespace sends is forwarded.
set -eu
config=$(cat)
case $CNI_COMMAND in
  VERSION) echo '{ "cniVersion": "0.4.0", "supportedVersions": ["0.4.0"] }' ;;
  ADD)
    case ";$CNI_ARGS;" in *";K8S_POD_NAMESPACE=roundpen-sandboxes;"*)
      case ";$CNI_ARGS;" in *";K8S_POD_NAME=sandbox-"*)
        link=$(echo "$config" | grep -o 'veth[0-9a-f]\{8\}')
        echo 0 > "/proc/sys/net/ipv4/conf/$link/forwarding"
      esac
    esac
    # A plugin answers with the result that it was given, which is the last key but `type`.
    echo "$config" | sed 's/.*"prevResult"://; s/,"type":"isolate"}$//'
    ;;
esac
