/* Puts a batch of records into a daemon's ring, as if they had been sampled just now. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/shared/bounds.h"
#include "tests/tools/replay.h"

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct replay_entry batch[REPLAY_BATCH];

/* Returns 1 while the ring is too full: that of a host with many CPUs is larger than ours. */
SEC("syscall")
int send_batch(void *unused)
{
	__u64 used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
	__u64 room = bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE);
	if (used > room / 4 * 3)
		return 1;
	__u64 flags = used >= room / 4 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
	for (int i = 0; i < REPLAY_BATCH; i++) {
		batch[i].record.time_ns = bpf_ktime_get_ns();
		__u64 size = bounded_modulo(batch[i].size, REPLAY_MAX_SIZE);
		bpf_ringbuf_output(&ring, batch[i].bytes, size, flags);
	}
	return 0;
}
