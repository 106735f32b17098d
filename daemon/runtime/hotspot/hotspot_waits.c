/* Tells a Java thread's waits apart. The JVM blocks on a condition variable for all of them, so to
 * the kernel a sleep looks like a wait for a lock. */
#include "runtime/hotspot/hotspot_runtime.h"
#include "track/user_stack.h"

/* The native method is sleep, sleep0 or sleepNanos0, and wait or wait0, by the version. */
enum futex_use hotspot_judge_futex(const struct user_stack *stack)
{
	bool is_in_wait = false;
	for (uint32_t i = 0; i < stack->n_frames; i++) {
		const struct runtime_function *f = stack->frames[i].function;
		if (!f)
			continue;
		if (!is_in_wait && g_str_has_prefix(f->name, "java.lang.Thread.sleep"))
			return FUTEX_TO_SLEEP;
		if (is_in_wait && g_str_equal(f->name, "java.lang.Thread.join"))
			return FUTEX_TO_JOIN;
		if (!g_str_has_prefix(f->name, "java.lang.Object.wait"))
			break;
		is_in_wait = true;
	}
	return FUTEX_TO_LOCK;
}
