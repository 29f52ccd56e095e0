# No pod here has a network,
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: roundpen-sandboxes
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# except that control pods reach each other. They accept any caller in the namespace, so that only a
# sandbox's own lack of egress can keep it from them: that is what roundpen tests before a run.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: control-pods
  namespace: roundpen-sandboxes
spec:
  podSelector:
    matchLabels: { roundpen.role: control }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
  egress:
    - to:
        - podSelector:
            matchLabels: { roundpen.role: control }
