/* The BPF program that takes the toy interpreter's frames. */

#include "bpf/runtime/walker_program.h"
#include "tests/runtimes/bpf/toy/toy_frames.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct toy_walk);
} toy_scratch SEC(".maps");

SHARED_INLINE void walker_run(struct scratch *s)
{
	__u32 zero = 0;
	struct toy_walk *w = bpf_map_lookup_elem(&toy_scratch, &zero);
	if (!w)
		return;
	beside_start(&w->stack, s->runtime.runtime, walker_salt(s));
	toy_walk(w, walker_description(s, struct toy_process), &s->record.beside);
}
