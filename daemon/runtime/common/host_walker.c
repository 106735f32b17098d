#include "runtime/common/host_walker.h"

#include <sys/uio.h>

#include "runtime/common/host_bpf.h"

#include "bpf/runtime/walker.h"

/* The most that the code records of one walk may take together. */
#define MAX_RECORD_BYTES (4 << 20)

_Thread_local struct host_ring ring;
_Thread_local __u64 runtime_seen_ids[1024];

static _Thread_local struct {
	pid_t pid, tid;
	memory_read_fn *read_file_pages;
	uint64_t file_start, file_end;
} walked;

long bpf_probe_read_user(void *to, size_t size, const void *from)
{
	struct iovec local = {to, size}, remote = {(void *)from, size};
	uint64_t address = (uintptr_t)from;
	ssize_t n =
		walked.read_file_pages && address >= walked.file_start && address < walked.file_end
			? walked.read_file_pages(walked.pid, walked.tid, to, size, address)
			: process_vm_readv(walked.tid, &local, 1, &remote, 1, 0);
	if (n == (ssize_t)size)
		return 0;
	memset(to, 0, size);
	return -1;
}

long bpf_ringbuf_output(struct host_ring *to, const void *data, size_t size, int flags)
{
	g_ptr_array_add(to->records, g_bytes_new(data, size));
	return 0;
}

long bpf_ringbuf_reserve_dynptr(struct host_ring *to, size_t size, int flags,
				struct bpf_dynptr *ret)
{
	to->n_bytes += size;
	*ret = (struct bpf_dynptr){to->n_bytes > MAX_RECORD_BYTES ? NULL : g_malloc0(size), size};
	return ret->data ? 0 : -1;
}

void bpf_dynptr_write(const struct bpf_dynptr *record, size_t at, const void *data, size_t size,
		      int flags)
{
	if (at + size <= record->size)
		memcpy(record->data + at, data, size);
}

void host_walker_set_file_pages(uint64_t start, uint64_t end)
{
	walked.file_start = start;
	walked.file_end = end;
}

struct runtime_ref host_walker_run(const struct runtime_entry *process, uint64_t epoch,
				   const struct waiting_stack *thread,
				   memory_read_fn *read_file_pages, GPtrArray *records)
{
	walked = (typeof(walked)){(pid_t)thread->record.pid, (pid_t)thread->record.tid,
				  read_file_pages};
	ring = (struct host_ring){.records = records};
	memset(runtime_seen_ids, 0, sizeof(runtime_seen_ids));
	return runtimes[process->runtime]->walk_waiting(
		process, runtime_salt(epoch, thread->record.exec_id), thread);
}
