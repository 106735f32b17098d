#include "runtime/perf_map/jit_hint.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/os/spawn.h"

struct runtime {
	const char *file_names[3]; /* Globs, of which a mapped file matches one. */
	const char *for_names, *for_stacks;
	/* A library of ours that is better than for_names, if it was built; and how to load it. */
	const char *library, *for_library;
};

static const struct runtime runtimes[] = {
	{
		.file_names = {"*/libjvm.so"},
		.for_names =
			"Java code has no names: run `jcmd PID Compiler.perfmap` now and then.",
		.for_stacks = "Java stacks are cut: start the JVM with -XX:+PreserveFramePointer.",
		.library = "libprofd-jvm.so",
		.for_library = "Java code has no names: start the JVM with -agentpath:",
	},
	{
		.file_names = {"*/node", "*/nodejs", "*/libnode.so*"},
		.for_names = "JavaScript code has no names: start Node with --perf-basic-prof "
			     "--interpreted-frames-native-stack.",
	},
};

static const struct runtime any_runtime = {
	.for_names =
		"JIT code has no names: have the program write /tmp/perf-PID.map or a jitdump.",
	.for_stacks = "Stacks are cut in JIT code: have the program keep frame pointers there.",
};

/* Worked out once for each runtime. */
static const char *advice_on_names(const struct runtime *r)
{
	static const char *known[G_N_ELEMENTS(runtimes)];
	if (!r->library)
		return r->for_names;
	const char **advice = &known[r - runtimes];
	if (!*advice) {
		g_autofree char *found = spawn_path(r->library);
		g_autofree char *path = g_canonicalize_filename(found, "/");
		*advice = access(path, R_OK) == 0 ? g_strconcat(r->for_library, path, NULL)
						  : r->for_names;
	}
	return *advice;
}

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

/* Even with the right flags, code now and then runs before it is listed, or without a frame. */
static bool is_common(const struct process *process, uint64_t n_stacks)
{
	return n_stacks >= 10 && n_stacks > process->n_jit_stacks / 4;
}

void jit_hints(struct process *process, const struct user_stack *stack, const char *ret[static 2])
{
	ret[0] = ret[1] = NULL;
	bool has_jit = false, has_unnamed = false, has_dropped = false;
	for (uint32_t i = 0; i < stack->n_frames; i++) {
		const struct user_frame *frame = &stack->frames[i];
		has_jit |= is_jit(frame);
		if (!is_jit(frame) || frame->jit)
			continue;
		has_unnamed = true;
		has_dropped |= process->jit && jit_map_lacks(process->jit, frame->address);
	}
	if (!has_jit)
		return;
	/* After lost records, its mappings may not all be known yet. */
	if (!process->runtime ||
	    (process->runtime == &any_runtime && process->n_jit_stacks % 8 == 0))
		process->runtime = find_runtime(process_last_space(process));

	bool is_cut = stack_end_is_cut(stack->end) && is_jit(&stack->frames[stack->n_frames - 1]);
	/* Halving makes the counts those of recent samples. */
	if (++process->n_jit_stacks == 1024) {
		process->n_jit_stacks /= 2;
		process->n_jit_stacks_cut /= 2;
		process->n_jit_stacks_unnamed /= 2;
	}
	process->n_jit_stacks_cut += is_cut;
	process->n_jit_stacks_unnamed += has_unnamed;

	if (has_dropped) {
		jit_map_count_miss(process->jit);
		ret[0] = "Some names of JIT code did not fit in memory: raise memory_limit.";
	} else if (has_unnamed && is_common(process, process->n_jit_stacks_unnamed)) {
		ret[0] = advice_on_names(process->runtime);
	}
	if (is_cut && is_common(process, process->n_jit_stacks_cut))
		ret[1] = process->runtime->for_stacks;
}
