#include "runtime/common/host_walker.h"

#include <sys/uio.h>

#include "bpf/shared/hash.h"

#define GUESS_PAGES 16
#define MAX_RECORD_BYTES (4 << 20)
#define MAX_CACHED_THREADS 32768

/* An interpreter's data, with its frozen modules' code, ends within this of _PyRuntime. */
#define MAX_DATA_BYTES (4 << 20)

static _Thread_local struct {
	pid_t pid, tid;
	remote_read_fn *read_file_pages;
	uint64_t file_start, file_end;
} walked;

static long read_remote(void *to, size_t size, const void *from)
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

static struct copy_range range_of(uint64_t start, uint64_t end, uint64_t max_pages)
{
	start -= start % COPY_PAGE_SIZE;
	return (struct copy_range){start, MIN((end - start) / COPY_PAGE_SIZE + 1, max_pages)};
}

static void choose_ranges(const struct waiting_stack *thread, struct copy_range ranges[2])
{
	const uint64_t guess = (uint64_t)GUESS_PAGES * COPY_PAGE_SIZE, max_size = 64 << 20;
	uint64_t sp = thread->state.registers[UNWIND_SP];
	uint64_t top = thread->stack_top - sp > max_size ? thread->pthread_self : thread->stack_top;
	if (top - sp <= max_size) {
		ranges[0] = range_of(sp - RED_ZONE, top, COPY_MAX_PAGES);
		return;
	}
	/* It is on another stack, that of a signal handler or a coroutine, and may lead back. */
	ranges[0] = range_of(sp - RED_ZONE, sp + guess, GUESS_PAGES);
	ranges[1] = range_of(thread->stack_top - guess, thread->stack_top, GUESS_PAGES + 1);
}

GBytes *remote_copy_stack(const struct waiting_stack *thread, remote_read_fn *read_memory)
{
	struct stack_copy head = {.state = thread->state};
	choose_ranges(thread, head.ranges);
	size_t size =
		sizeof(head) + (head.ranges[0].n_pages + head.ranges[1].n_pages) * COPY_PAGE_SIZE;
	g_autofree char *copy = g_malloc0(size);
	uint64_t first = 0;
	for (const struct copy_range *r = head.ranges; r < head.ranges + 2; first += r++->n_pages)
		/* Each turn ends at a page that cannot be read, which is passed over. */
		for (uint64_t i = 0; i < r->n_pages; i++) {
			ssize_t n = read_memory(
				(pid_t)thread->record.pid, (pid_t)thread->record.tid,
				copy + sizeof(head) + (first + i) * COPY_PAGE_SIZE,
				(r->n_pages - i) * COPY_PAGE_SIZE, r->address + i * COPY_PAGE_SIZE);
			if (n < 0)
				return NULL;
			for (; n >= COPY_PAGE_SIZE; n -= COPY_PAGE_SIZE)
				head.readable |= UINT64_C(1) << (first + i++);
		}
	memcpy(copy, &head, sizeof(head));
	return g_bytes_new_take(g_steal_pointer(&copy), size);
}

/* The stand-ins that bpf/runtime/python/python_frames.h needs. */

static _Thread_local struct output {
	GPtrArray *records;
	size_t n_bytes;
} ring;

struct bpf_dynptr {
	char *data;
	size_t size;
};

#define SEEN_STACKS 1024
static _Thread_local __u64 seen_stacks[SEEN_STACKS];

static long reserve_record(struct output *out, size_t size, int flags, struct bpf_dynptr *ret)
{
	out->n_bytes += size;
	*ret = (struct bpf_dynptr){out->n_bytes > MAX_RECORD_BYTES ? NULL : g_malloc0(size), size};
	return ret->data ? 0 : -1;
}

static void write_record(const struct bpf_dynptr *record, size_t at, const void *data, size_t size,
			 int flags)
{
	if (at + size <= record->size)
		memcpy(record->data + at, data, size);
}

static long send_record(struct output *out, const void *data, size_t size, int flags)
{
	g_ptr_array_add(out->records, g_bytes_new(data, size));
	return 0;
}

/* Here every read is a system call, so no thread may lose its place to another, as it may in BPF.
 */
static __u64 *python_cached_thread(__u64 hash)
{
	static GPrivate per_thread = G_PRIVATE_INIT((GDestroyNotify)g_hash_table_unref);
	GHashTable *states = g_private_get(&per_thread);
	if (!states || g_hash_table_size(states) >= MAX_CACHED_THREADS) {
		states = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_private_replace(&per_thread, states);
	}
	__u64 *state = g_hash_table_lookup(states, GSIZE_TO_POINTER(hash));
	if (!state)
		g_hash_table_insert(states, GSIZE_TO_POINTER(hash), state = g_new0(__u64, 1));
	return state;
}

#define bpf_probe_read_user read_remote
#define bpf_ringbuf_reserve_dynptr reserve_record
#define bpf_dynptr_write write_record
#define bpf_ringbuf_output send_record
#define bpf_ringbuf_discard_dynptr(record, flags) g_free((record)->data)
#define bpf_ringbuf_submit_dynptr(record, flags) \
	g_ptr_array_add(ring.records, g_bytes_new_take((record)->data, (record)->size))
#define bpf_loop(n, step, context, flags)                        \
	for (__u32 i_ = 0; i_ < (n) && !step(i_, context); i_++) \
	continue
#define BPF_RB_NO_WAKEUP 0
#define __noinline static /* NOLINT(*-reserved-identifier): libbpf's name for it. */

#include "bpf/runtime/python/python_frames.h"

struct python_ref remote_walk_python(const struct waiting_stack *thread,
				     const struct python_process *process, uint64_t epoch,
				     remote_read_fn *read_file_pages, GPtrArray *records)
{
	walked = (typeof(walked)){(pid_t)thread->record.pid, (pid_t)thread->record.tid,
				  read_file_pages, process->text_start,
				  process->runtime + MAX_DATA_BYTES};
	ring = (struct output){.records = records};
	memset(seen_stacks, 0, sizeof(seen_stacks));
	g_autofree struct python_scratch *p = g_new0(struct python_scratch, 1);
	python_start(p, process, epoch, thread->record.exec_id, thread->pthread_self);
	if (!python_find_frame_quickly(p))
		python_search_frame(p);
	struct python_ref ref = {0};
	python_finish(p, thread->state.pc, &ref);
	return ref;
}
