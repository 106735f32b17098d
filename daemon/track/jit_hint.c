#include "track/jit_hint.h"

#include <fnmatch.h>

struct runtime {
	const char *file_names[3]; /* Globs, of which a mapped file matches one. */
	const char *for_names, *for_stacks;
};

static const struct runtime runtimes[] = {
	{
		{"*/libjvm.so"},
		"Java code has no names: start the JVM with -agentpath and profd's "
		"libprofd-jvm.so, "
		"or run `jcmd PID Compiler.perfmap`.",
		"Java stacks are cut: start the JVM with -XX:+PreserveFramePointer.",
	},
	{
		{"*/node", "*/nodejs", "*/libnode.so*"},
		"JavaScript code has no names: start Node with --perf-basic-prof "
		"--interpreted-frames-native-stack.",
		NULL,
	},
};

static const struct runtime any_runtime = {
	.for_names =
		"JIT code has no names: have the program write /tmp/perf-PID.map or a jitdump.",
};

static const struct runtime *find_runtime(const struct space *space)
{
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct mapped_file *file = space_mapping(space, i)->file;
		for (const struct runtime *r = runtimes;
		     file && r < runtimes + G_N_ELEMENTS(runtimes); r++)
			for (size_t n = 0; n < G_N_ELEMENTS(r->file_names) && r->file_names[n]; n++)
				if (fnmatch(r->file_names[n], file->path, 0) == 0)
					return r;
	}
	return &any_runtime;
}

static bool is_jit(const struct user_frame *frame)
{
	return frame->mapping && mapping_is_jit(frame->mapping);
}

void jit_hints(struct process *process, const struct user_stack *stack, const char *ret[static 2])
{
	ret[0] = ret[1] = NULL;
	bool has_jit = false, has_unnamed = false;
	for (uint32_t i = 0; i < stack->n_frames; i++) {
		has_jit |= is_jit(&stack->frames[i]);
		has_unnamed |= is_jit(&stack->frames[i]) && !stack->frames[i].jit;
	}
	if (!has_jit)
		return;
	if (!process->runtime)
		process->runtime = find_runtime(process->space);

	if (has_unnamed && !process->jit)
		ret[0] = process->runtime->for_names;
	else if (has_unnamed && jit_map_overflowed(process->jit))
		ret[0] = "Some names of JIT code did not fit in memory: raise memory_limit.";

	/* A stub without a frame cuts a stack now and then even with the flag. */
	process->n_jit_stacks++;
	process->n_jit_stacks_cut +=
		stack_end_is_cut(stack->end) && is_jit(&stack->frames[stack->n_frames - 1]);
	if (process->n_jit_stacks_cut >= 10 &&
	    process->n_jit_stacks_cut > process->n_jit_stacks / 4)
		ret[1] = process->runtime->for_stacks;
}
