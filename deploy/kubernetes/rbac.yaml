apiVersion: v1
kind: ServiceAccount
metadata:
  name: roundpen
  namespace: roundpen
---
# All that an orchestrator needs. Bind people to it too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: roundpen
  namespace: roundpen-sandboxes
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  # An exec over a WebSocket is a `get`, and newer clusters also ask for `create`.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # Policies add up, so roundpen looks for any that would let a sandbox through.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: roundpen
  namespace: roundpen-sandboxes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: roundpen
subjects:
  - kind: ServiceAccount
    name: roundpen
    namespace: roundpen
