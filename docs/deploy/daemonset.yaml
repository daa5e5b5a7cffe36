# tally serve on every node. Put your own image below, and make the token first: see docs/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: tally
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tally
  namespace: tally
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tally
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tally
    spec:
      # The kernel tells a profiler nothing about processes outside its PID namespace.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: tally
          image: localhost/tally:latest
          imagePullPolicy: IfNotPresent
          args: [serve, --listen, "0.0.0.0:9770", --token-file, /etc/tally/token, --base, /var/lib/tally]
          ports:
            - { name: http, containerPort: 9770 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # No CPU limit: a throttled reader loses samples just when the node is busy.
          resources:
            requests: { cpu: 10m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext:
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, IPC_LOCK, SYS_NICE]
            readOnlyRootFilesystem: true
            seccompProfile: { type: RuntimeDefault }
            # The default profiles keep a container from the files of other processes.
            appArmorProfile: { type: Unconfined }
            seLinuxOptions: { type: spc_t }
          volumeMounts:
            - { name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer }
            - { name: history, mountPath: /var/lib/tally }
            - { name: token, mountPath: /etc/tally, readOnly: true }
      volumes:
        # For the whole cgroup tree, and the files in which runtimes keep containers' names.
        - name: host
          hostPath: { path: /, type: Directory }
        - name: history
          hostPath: { path: /var/lib/tally, type: DirectoryOrCreate }
        - name: token
          secret: { secretName: tally-token, defaultMode: 0400 }
