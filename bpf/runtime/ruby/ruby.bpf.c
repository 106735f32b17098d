/* The BPF program that takes the Ruby frames of a sampled thread. */

#include "bpf/runtime/walker_program.h"

#include "bpf/runtime/ruby/ruby_frames.h"

WALKER_WORKSPACE(struct ruby_walk, ruby_workspace)

SHARED_INLINE void walker_run(struct scratch *s)
{
	struct ruby_walk *w = ruby_workspace();
	if (!w)
		return;
	beside_start(&w->named.stack, s->runtime.runtime, walker_family_salt(s));
	w->named.own_salt = walker_salt(s);
	ruby_take_stack(w, walker_description(s, struct ruby_process),
			arch_pthread_self(bpf_get_current_task_btf()), s->record.wait.off_ns,
			&s->record.beside);
}
