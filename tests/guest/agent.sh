#!/bin/bash
# Runs in the guest, for tests/harness/guest/boot.py. Each request is a script and a NUL. Each answer is
# a line: the exit status, stdout and stderr, with commas between and the last two in base64.
port=/dev/virtio-ports/host

# A suspend takes the port away and brings a new one.
say() {
	until echo "$1" >&3; do
		exec 3>&-
		until [[ -e $port ]]; do sleep 0.1; done
		exec 3<>"$port"
	done 2>/dev/null
}

say ready
while IFS= read -r -d '' -u 3 script; do
	timeout 480 bash -ec "$script" </dev/null >/run/agent.out 2>/run/agent.err 3>&-
	say "$?,$(base64 -w0 /run/agent.out),$(base64 -w0 /run/agent.err)"
done
