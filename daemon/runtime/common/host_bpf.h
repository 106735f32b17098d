/* Stand-ins for the BPF helpers that a walker uses, so that its headers compile in the daemon. A
 * runtime's source file includes this before those headers. A thread may run that code only after
 * host_bpf_begin(). */
#pragma once

#include "runtime/common/host_memory.h"
#include "runtime/common/host_walker.h"

struct bpf_dynptr {
	char *data;
	size_t size;
};

/* Here the ring is an array of records. */
extern _Thread_local struct host_ring {
	GPtrArray *records;
	size_t n_bytes;
} ring;
extern _Thread_local __u64 runtime_seen_ids[1024];

long bpf_probe_read_user(void *to, size_t size, const void *from);
long bpf_probe_read_user_str(void *to, size_t size, const void *from);
long bpf_ringbuf_output(struct host_ring *to, const void *data, size_t size, int flags);
long bpf_ringbuf_reserve_dynptr(struct host_ring *to, size_t size, int flags,
				struct bpf_dynptr *ret);
void *bpf_dynptr_data(const struct bpf_dynptr *record, size_t at, size_t size);
long bpf_dynptr_write(const struct bpf_dynptr *record, size_t at, const void *data, size_t size,
		      int flags);

static inline long bpf_loop(__u32 n, long (*turn)(__u32, void *), void *context, int flags)
{
	for (__u32 i = 0; i < n; i++)
		if (turn(i, context))
			return i + 1;
	return n;
}

#define bpf_ringbuf_discard_dynptr(record, flags) g_free((record)->data)
#define bpf_ringbuf_submit_dynptr(record, flags) \
	g_ptr_array_add(ring.records, g_bytes_new_take((record)->data, (record)->size))
#define BPF_RB_NO_WAKEUP 0
#define BPF_RB_FORCE_WAKEUP 0
/* NOLINTNEXTLINE(*-reserved-identifier): libbpf's name for it. */
#define __noinline static __attribute__((unused))
