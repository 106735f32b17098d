/* The BPF program that takes the PHP frames of a sampled thread. */

#include "bpf/runtime/walker_program.h"

#include "bpf/runtime/php/php_frames.h"

WALKER_WORKSPACE(struct php_walk, php_workspace)

SHARED_INLINE void walker_run(struct scratch *s)
{
	struct php_walk *w = php_workspace();
	struct task_struct *task = bpf_get_current_task_btf();
	/* Only the main thread runs PHP. Extensions may have others. */
	if (!w || task->pid != task->tgid)
		return;
	beside_start(&w->named.stack, s->runtime.runtime, walker_family_salt(s));
	w->leaf = (struct php_leaf){s->leaf_sp, php_frame_register(&s->regs),
				    php_opline_register(&s->regs)};
	php_take_stack(w, walker_description(s, struct php_process), &s->record.beside);
}
