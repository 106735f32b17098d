# Settings for profd. Each key is shown with its default; remove the "#" before one to change it.
# `profd --check` prints what is in effect, and `systemctl reload profd` applies a change.
# No change is needed to start: `profctl enable NAME` works with this file as it is.

# With false nothing is recorded, and the history still answers.
#enable_profiler: true

# All state lives under this folder.
#root_path: /var/lib/profd

# Where profctl finds the daemon, and the group whose members may read profiles.
#socket: /run/profd/profd.sock
#group: profd

# Samples a second on each busy CPU, from 1 to 10000.
#frequency: 99

# The length of one slot of history, from 100ms to 1h.
#slot_duration: 1s

# auto follows unwind tables and needs no frame pointers; fp is the kernel's frame-pointer walk.
#unwind: auto

# Where a CPU wakes other threads more often than this a second, wall targets learn who ended their
# waits in only one slot of ten, to spare those threads. With none, they always do.
#max_wakeups: 50000

# Slots older than this are packed, a few hundred to a file. With never, each keeps its own.
#pack_after: 10m

# The daemon's memory budget, at least 32MiB.
#memory_limit: 256MiB

# Old slots go when max_age, max_size or min_free is broken, counted over all targets.
#retention:
#  max_age: 7d         # or never
#  max_size: 5GiB      # or none
#  min_free: 5%        # or a size, or none
#  min_size: 256MiB    # min_free never takes the history below this; or none
#  max_pinned: 512MiB  # for what is pinned, on top of max_size; or none

# Events that pin the slots around them. `profctl incidents` lists those.
#incidents:
#  cpu_above: off      # or a percentage of one core, such as 90% or 350%
#  cpu_for: 10s
#  unit_failed: true
#  oom_kill: true
#  signal: true        # any fatal one but SIGTERM, SIGINT, SIGHUP and SIGPIPE
#  window: 1m          # half before the event and half after

# Where separate debug files are looked for, and the debuginfod servers to ask.
#debug_dirs: [/usr/lib/debug]
#debuginfod_urls: []

# Where the container runtimes keep the files that name their containers.
#containers:
#  containerd_dirs: [/run/containerd, /run/k3s/containerd, /run/k0s/containerd, /var/snap/microk8s/common/run/containerd]
#  docker_dirs: [/var/lib/docker, /var/snap/docker/common/var-lib-docker]
#  docker_configs: [/etc/docker/daemon.json]      # for their data-root
#  storage_dirs: [/var/lib/containers/storage, /run/containers/storage]   # Podman and CRI-O
#  log_dirs: [/var/log/containers]                # the kubelet's links to logs

# What to record from startup. There are no targets by default; these are examples.
#targets:
#  myservice:                 # no selector: the unit myservice.service
#  worker:
#    exe: /usr/bin/worker     # or one of unit, container, cgroup, pid, comm, all
#    enable_profiler: false   # off until `profctl enable worker`
#    frequency: 499           # also unwind, retention and incidents
#    threads: ["io-*"]        # record only these threads
#  api:
#    container: "shop/api/*"  # a glob of containers' names; unit and cgroup take globs too

# What each slot says about this host, and where `profctl fleet push` sends it. The default name is
# the host's own. There is no server and no label by default; these are examples.
#fleet:
#  host: web-1
#  host_weight: 1             # how many hosts this one stands for
#  labels: {region: eu}
#  push_interval: 10s
#  max_age: 30d               # in ClickHouse, or never; `profctl fleet init` applies it
#  clickhouse:
#    url: http://127.0.0.1:8123
#    database: profd          # also cluster, nodes, credentials_file and ca_file
