# What every cluster needs: kubectl apply -k deploy/kubernetes. serve.yaml is applied by itself, once edited.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespaces.yaml, rbac.yaml, network-policy.yaml]
