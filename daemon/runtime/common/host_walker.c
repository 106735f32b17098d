#include "runtime/common/host_walker.h"

#include <sys/uio.h>

#include "runtime/common/host_bpf.h"

#include "bpf/runtime/walker.h"

static _Thread_local struct {
	pid_t pid, tid;
	memory_read_fn *read_file_pages;
	uint64_t file_start, file_end;
} walked;

static bool read_walked(void *unused, void *to, size_t size, uint64_t address)
{
	struct iovec local = {to, size}, remote = {(void *)address, size};
	ssize_t n =
		walked.read_file_pages && address >= walked.file_start && address < walked.file_end
			? walked.read_file_pages(walked.pid, walked.tid, to, size, address)
			: process_vm_readv(walked.tid, &local, 1, &remote, 1, 0);
	return n == (ssize_t)size;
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
	host_bpf_begin(read_walked, NULL, records);
	memset(runtime_seen_ids, 0, sizeof(runtime_seen_ids));
	return runtimes[process->runtime]->walk_waiting(
		process, runtime_salt(epoch, thread->record.exec_id), thread);
}
