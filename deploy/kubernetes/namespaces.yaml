# Whoever can create a pod can mount its namespace's Secrets, so sandboxes have a namespace with none.
apiVersion: v1
kind: Namespace
metadata:
  name: roundpen-sandboxes
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The orchestrator, its state and its keys.
apiVersion: v1
kind: Namespace
metadata:
  name: roundpen
  labels:
    pod-security.kubernetes.io/enforce: restricted
