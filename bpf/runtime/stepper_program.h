/* The BPF program for a runtime whose frames lie on the native stack (stepper.h). It is a second
 * copy of the native walk (bpf/stack/walk.h), which asks the runtime about every frame that has no
 * quick rule. Switching programs at each boundary between native and runtime frames would not work,
 * because the kernel allows only 33 tail calls in a row. */
#pragma once

#include "bpf/runtime/stepper.h"
#include "bpf/runtime/walker_program.h"

#define WALK_ASKS_RUNTIME
#include "bpf/stack/walk.h"

SHARED_INLINE bool stepper_put(struct scratch *s, __u64 word, __u32 n_following)
{
	if (s->n_frames + n_following >= STEPPED_MAX_WORDS) {
		s->stepping.is_full = true;
		return false;
	}
	walk_add_frame(s, word);
	return true;
}

SHARED_INLINE const struct mapping_entry *stepper_find_mapping(struct scratch *s, __u64 address)
{
	return walk_find_mapping(s, address) == MAPPING_UNKNOWN ? 0 : &s->mapping;
}

__noinline int walk_ask_runtime(struct scratch *s)
{
	/* The daemon would mistake such an address for a code id. */
	if (!s || s->copy.state.pc & RUNTIME_ID_BIT)
		return STEP_NO_RULE;
	return stepper_step(s);
}

SHARED_INLINE void walker_run(struct scratch *s)
{
	struct task_struct *task = bpf_get_current_task_btf();
	s->stepping = (struct stepping){.salt = walker_salt(s),
					.thread_pointer = arch_pthread_self(task),
					.thread_id = task->start_time << 32 | s->record.tid};
	s->record.is_stepped = true;
	walk_user_stack(s);
	if (s->stepping.is_full)
		s->record.end = WALK_DEPTH;
}
