/* The BPF walker of Python frames, compiled into the daemon for threads that are off-CPU
 * (runtime/common/host_walker.h). */
#include "runtime/common/host_bpf.h"
#include "runtime/python/python_runtime.h"

#define MAX_CACHED_THREADS 32768
/* An interpreter's data, including the code of its frozen modules, ends within this many bytes
 * after _PyRuntime. */
#define MAX_DATA_BYTES (4 << 20)

/* Here every read is a system call, so a search of the thread states is slow. The cache is
 * therefore a hash table, in which threads do not evict each other as they can in BPF. */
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

#include "bpf/runtime/python/python_frames.h"

struct runtime_ref python_walk_waiting(const struct runtime_entry *process, uint64_t salt,
				       const struct waiting_stack *thread)
{
	const struct python_process *python = (const struct python_process *)process->description;
	host_walker_set_file_pages(python->text_start, python->runtime + MAX_DATA_BYTES);

	g_autofree struct python_scratch *p = g_new0(struct python_scratch, 1);
	beside_start(&p->stack, process->runtime, salt);
	python_start(p, python, thread->pthread_self, thread->state.registers[UNWIND_SP],
		     thread->stack_top);
	if (!python_find_frame_quickly(p))
		python_search_frame(p);
	struct runtime_ref ref = {0};
	python_finish(p, thread->state.pc, &ref);
	return ref;
}
