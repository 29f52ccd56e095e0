# `roundpen serve` in the cluster. Change the lines marked EDIT, and first create its keys:
#   kubectl -n roundpen create secret generic roundpen --from-literal ANTHROPIC_API_KEY=…
apiVersion: v1
kind: ConfigMap
metadata:
  name: roundpen
  namespace: roundpen
data:
  config.yaml: |
    engine: kubernetes
    kubernetes:
      repository: registry.example.com/roundpen-sandboxes # EDIT
      build: false
---
# The clone, the runs and the ledger.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: roundpen-state
  namespace: roundpen
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 20Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: roundpen
  namespace: roundpen
spec:
  # One process owns the state volume, during an update too.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: roundpen }
  template:
    metadata:
      labels: { app.kubernetes.io/name: roundpen }
    spec:
      serviceAccountName: roundpen
      enableServiceLinks: false
      # So that the pod's first process reaps whatever git leaves behind.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: serve
          image: registry.example.com/roundpen # EDIT: built from the Dockerfile at roundpen's root
          command:
            - sh
            - -ec
            - |
              # Routines are trusted as they stand at the first start. A later edit waits for a person.
              if ! test -e trusted; then
                rm -rf repository
                git clone "$REPOSITORY" repository
                (cd repository && roundpen trust $ROUTINES)
                touch trusted
              fi
              cd repository
              exec roundpen serve --host 0.0.0.0 --port 7463
          workingDir: /state
          env:
            - { name: REPOSITORY, value: "https://git.example.com/team/project.git" } # EDIT
            - { name: ROUTINES, value: nightly } # EDIT: names in .roundpen/, between spaces
            - { name: HOME, value: /state }
            - { name: ROUNDPEN_HOME, value: /state/roundpen }
            - { name: ROUNDPEN_CONFIG, value: /etc/roundpen/config.yaml }
          envFrom:
            - secretRef: { name: roundpen }
          ports:
            - { name: http, containerPort: 7463 }
          readinessProbe:
            httpGet: { path: /health, port: http }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /state }
            - { name: config, mountPath: /etc/roundpen, readOnly: true }
      volumes:
        - name: state
          persistentVolumeClaim: { claimName: roundpen-state }
        - name: config
          configMap: { name: roundpen }
---
apiVersion: v1
kind: Service
metadata:
  name: roundpen
  namespace: roundpen
spec:
  selector: { app.kubernetes.io/name: roundpen }
  ports:
    - { name: http, port: 80, targetPort: http }
