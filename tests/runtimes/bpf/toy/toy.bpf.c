/* The BPF program that takes the toy interpreter's frames. */

#include "bpf/runtime/walker_program.h"
#include "tests/runtimes/bpf/toy/toy_frames.h"

WALKER_WORKSPACE(struct toy_walk, toy_workspace)

SHARED_INLINE void walker_run(struct scratch *s)
{
	struct toy_walk *w = toy_workspace();
	if (!w)
		return;
	beside_start(&w->stack, s->runtime.runtime, walker_salt(s));
	toy_walk(w, walker_description(s, struct toy_process), &s->record.beside);
}
