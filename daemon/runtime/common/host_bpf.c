#include "runtime/common/host_bpf.h"

_Thread_local struct host_ring ring;
_Thread_local __u64 runtime_seen_ids[1024];

static _Thread_local struct {
	host_read_fn *read;
	void *context;
} memory;

void host_bpf_begin(host_read_fn *read, void *context, GPtrArray *records)
{
	memory = (typeof(memory)){read, context};
	ring = (struct host_ring){.records = records};
}

size_t host_bpf_record_bytes(void)
{
	return ring.n_bytes;
}

long bpf_probe_read_user(void *to, size_t size, const void *from)
{
	if (!size || memory.read(memory.context, to, size, (uintptr_t)from))
		return 0;
	memset(to, 0, size);
	return -1;
}

/* An aligned piece of this size lies within one page. */
#define STRING_PIECE_BYTES 128

long bpf_probe_read_user_str(void *to, size_t size, const void *from)
{
	char *text = to;
	for (size_t done = 0; done < size;) {
		uint64_t address = (uintptr_t)from + done;
		size_t n = MIN(size - done, STRING_PIECE_BYTES - address % STRING_PIECE_BYTES);
		if (!memory.read(memory.context, &text[done], n, address)) {
			memset(to, 0, size);
			return -1;
		}
		size_t length = done + strnlen(&text[done], n);
		done += n;
		if (length < done || done == size) {
			length = MIN(length, size - 1);
			memset(&text[length], 0, done - length);
			return (long)length + 1;
		}
	}
	return 0;
}

long bpf_ringbuf_output(struct host_ring *to, const void *data, size_t size, int flags)
{
	to->n_bytes += size;
	if (to->n_bytes > HOST_MAX_RECORD_BYTES)
		return -1;
	g_ptr_array_add(to->records, g_bytes_new(data, size));
	return 0;
}

long bpf_ringbuf_reserve_dynptr(struct host_ring *to, size_t size, int flags,
				struct bpf_dynptr *ret)
{
	to->n_bytes += size;
	bool fits = to->n_bytes <= HOST_MAX_RECORD_BYTES;
	*ret = (struct bpf_dynptr){fits ? g_malloc0(size) : NULL, size};
	return ret->data ? 0 : -1;
}

void *bpf_dynptr_data(const struct bpf_dynptr *record, size_t at, size_t size)
{
	return record->data && at <= record->size && size <= record->size - at ? record->data + at
									       : NULL;
}

long bpf_dynptr_write(const struct bpf_dynptr *record, size_t at, const void *data, size_t size,
		      int flags)
{
	void *to = bpf_dynptr_data(record, at, size);
	if (to)
		memcpy(to, data, size);
	return to ? 0 : -1;
}
