/* Each Ruby thread has one condition variable, on which it both sleeps and waits for the global
 * lock. Few methods put a thread to sleep, so in any other it waits for that lock. */
#include "runtime/ruby/ruby_waits.h"

#include "track/user_stack.h"

extern const struct language ruby_language;

static const struct {
	const char *const *methods;
	enum futex_use use;
} sleepers[] = {
	{LANGUAGE_LIST("Kernel#sleep", "Kernel.sleep"), FUTEX_TO_SLEEP},
	{LANGUAGE_LIST("Thread#join", "Thread#value", "Process.wait*", "Process::Status.wait",
		       "Kernel#system"),
	 FUTEX_TO_JOIN},
	{LANGUAGE_LIST("Thread::Mutex#*", "Thread::*Queue#*", "Thread::ConditionVariable#*",
		       "Monitor#*", "Thread.stop", "Ractor*", "Kernel#require*", "Kernel#load",
		       "IO.select", "Kernel#select"),
	 FUTEX_TO_LOCK},
};

static bool is_interpreter(const struct user_frame *frame)
{
	const struct object *object = frame->mapping ? mapping_object(frame->mapping) : NULL;
	return object && object->runtime && object->runtime->runtime->language == &ruby_language;
}

/* The first frames are the C library's. If another library has called that, the lock is its own,
 * also if it has gone through one of the interpreter's wrappers, as the resolver does. */
static bool has_interpreter_waited(const struct user_stack *stack)
{
	for (uint32_t i = 0; i + 1 < stack->n_frames; i++) {
		const struct mapping *m = stack->frames[i].mapping;
		if (!m || !m->file)
			return false;
		if (is_interpreter(&stack->frames[i]))
			return is_interpreter(&stack->frames[i + 1]);
		if (mapping_object(m) != mapping_object(stack->frames[0].mapping))
			return false;
	}
	return false;
}

enum futex_use ruby_judge_futex(const struct user_stack *stack)
{
	const struct runtime_function *leaf = NULL;
	for (uint32_t i = 0; i < stack->n_frames && !leaf; i++) {
		const struct runtime_function *f = stack->frames[i].function;
		if (f && f->language == &ruby_language && !g_str_equal(f->file, LANGUAGE_STUB_FILE))
			leaf = f;
	}
	if (!leaf || !*leaf->name || !has_interpreter_waited(stack))
		return FUTEX_TO_LOCK;
	for (size_t i = 0; i < G_N_ELEMENTS(sleepers); i++)
		if (language_matches(sleepers[i].methods, leaf->name))
			return sleepers[i].use;
	return FUTEX_FOR_GLOBAL_LOCK;
}
