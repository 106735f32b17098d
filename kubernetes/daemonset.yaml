# profd on every node. Set `image`, and apply this file. docs/kubernetes.md says how to use it.
apiVersion: v1
kind: Namespace
metadata:
  name: profd
  labels:
    # The stricter Pod Security levels refuse hostPID, host paths and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: profd
  namespace: profd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: profd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: profd
    spec:
      # profd reads each sampled program through /proc, and reports the node's pids. It needs
      # neither the node's network nor its IPC, and listens on no port.
      hostPID: true
      # Names come from the node's files. profd never talks to the API server or to a service.
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      # A tainted node can be slow too.
      tolerations:
        - operator: Exists
      # On SIGTERM profd writes its last slot. It gives up on a stalled disk after 20 seconds.
      terminationGracePeriodSeconds: 30
      containers:
        - name: profd
          # What you built from the Dockerfile, with your registry and your tag.
          image: profd
          imagePullPolicy: IfNotPresent
          env:
            # Slots and reports then name the node, and not this pod.
            - name: PROFD_HOST_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            # Kubernetes gives added capabilities to root alone. What parses a program's files or
            # answers a query runs as the user profd, with none.
            runAsUser: 0
            privileged: false
            readOnlyRootFilesystem: true
            # allowPrivilegeEscalation stays unset, since Kubernetes does not support `false` beside
            # SYS_ADMIN. The unprivileged helpers set no_new_privs themselves.
            capabilities:
              drop: [ALL]
              add:
                # Load BPF programs, start the timers, and open the files that programs have mapped.
                # Debian's and Ubuntu's perf_event_paranoid accept nothing less.
                - SYS_ADMIN
                # Read the mappings and memory of other users' processes.
                - SYS_PTRACE
                # Read their programs, whatever the modes of the files and folders.
                - DAC_READ_SEARCH
                # Run the helpers as the user profd, and end one that hangs.
                - SETUID
                - SETGID
                - KILL
            # The runtime's filter passes bpf() and perf_event_open() for who has SYS_ADMIN.
            seccompProfile:
              type: RuntimeDefault
            # The runtime's profile hides the node's own processes and those of privileged pods, so
            # their functions would have no names. Kubernetes knows this field since 1.30.
            appArmorProfile:
              type: Unconfined
          resources:
            # What profd usually takes, with room to spare.
            requests:
              cpu: 20m
              memory: 128Mi
            # When the limit is reached, Kubernetes kills the whole container. So it has room for
            # all that profd bounds by itself: the daemon's 256 MiB, a quarter of this limit for
            # the helpers that read large programs, and 2 GiB for a query.
            limits:
              cpu: "1"
              memory: 4Gi
          volumeMounts:
            - {name: history, mountPath: /var/lib/profd}
            - {name: socket, mountPath: /run/profd}
            - {name: scratch, mountPath: /tmp}
            # /sys/fs/cgroup stays the container's own, where profd finds its memory limit.
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: machine-id, mountPath: /etc/machine-id, readOnly: true}
            - {name: log-links, mountPath: /var/log/containers, readOnly: true}
            # The root file systems of the running containers are mounted beneath this one.
            - name: containerd
              mountPath: /run/containerd/io.containerd.runtime.v2.task/k8s.io
              readOnly: true
              recursiveReadOnly: IfPossible
      volumes:
        # The history outlives the pod. This is the only host path that is mounted for writing.
        - name: history
          hostPath: {path: /var/lib/profd, type: DirectoryOrCreate}
        # The socket is the pod's own, so `kubectl exec` is the only way in.
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        # For `profctl dump -o` and for downloads from debuginfod servers.
        - name: scratch
          emptyDir: {}
        # Each service's CPU time, memory, throttling and pressure.
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Tells a later pod that the history is of this node, which source text depends on.
        - name: machine-id
          hostPath: {path: /etc/machine-id, type: File}
        # The names of these links give pod, namespace and container under any runtime. The logs
        # that they point to are not mounted.
        - name: log-links
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
        # containerd's description of each container, which adds the image, and is there before the
        # container starts. The runtime's socket is not mounted. docs/kubernetes.md has the paths of
        # k3s and CRI-O.
        - name: containerd
          hostPath:
            path: /run/containerd/io.containerd.runtime.v2.task/k8s.io
            type: DirectoryOrCreate
