/* The BPF program that takes the Perl frames of a sampled thread. */

#include "bpf/runtime/walker_program.h"

#include "bpf/runtime/perl/perl_frames.h"

WALKER_WORKSPACE(struct perl_walk, perl_workspace)

SHARED_INLINE void walker_run(struct scratch *s)
{
	struct perl_walk *w = perl_workspace();
	if (!w)
		return;
	struct task_struct *task = bpf_get_current_task_btf();
	beside_start(&w->named.stack, s->runtime.runtime, walker_family_salt(s));
	w->named.own_salt = walker_salt(s);
	perl_take_stack(w, walker_description(s, struct perl_process), arch_pthread_self(task),
			&s->record.beside);
}
