#include "runtime/perf_map/jit_hint.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/os/spawn.h"

struct compiler {
	/* Globs. A process that maps a matching file has this compiler. */
	const char *file_names[3];
	const char *for_names, *for_stacks;
	/* A library of profd's to recommend instead of for_names if it is installed, and the advice
	 * to which its path is appended. */
	const char *library, *for_library;
};

static const struct compiler compilers[] = {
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

static const struct compiler any_compiler = {
	.for_names =
		"JIT code has no names: have the program write /tmp/perf-PID.map or a jitdump.",
	.for_stacks = "Stacks are cut in JIT code: have the program keep frame pointers there.",
};

/* Returns the advice on missing names. It is computed once for each compiler. */
static const char *advice_on_names(const struct compiler *compiler)
{
	static const char *known[G_N_ELEMENTS(compilers)];
	if (!compiler->library)
		return compiler->for_names;
	const char **advice = &known[compiler - compilers];
	if (!*advice) {
		g_autofree char *found = spawn_path(compiler->library);
		g_autofree char *path = g_canonicalize_filename(found, "/");
		*advice = access(path, R_OK) == 0 ? g_strconcat(compiler->for_library, path, NULL)
						  : compiler->for_names;
	}
	return *advice;
}

static const struct compiler *find_compiler(const struct space *space)
{
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct mapped_file *file = space_mapping(space, i)->file;
		for (const struct compiler *compiler = compilers;
		     file && compiler < compilers + G_N_ELEMENTS(compilers); compiler++)
			for (size_t n = 0;
			     n < G_N_ELEMENTS(compiler->file_names) && compiler->file_names[n]; n++)
				if (fnmatch(compiler->file_names[n], file->path, 0) == 0)
					return compiler;
	}
	return &any_compiler;
}

static bool is_jit(const struct user_frame *frame)
{
	return frame->mapping && mapping_is_jit(frame->mapping);
}

/* Returns whether a problem is in more than one of so many stacks. Even with the right flags, code
 * occasionally runs before it is listed, or is stopped while it builds its frame. */
static bool is_common(const struct jit_hints *h, uint64_t n_stacks, uint64_t one_in)
{
	return n_stacks >= 10 && n_stacks > h->n_stacks / one_in;
}

void jit_hints_advise(struct jit_hints *h, struct jit_map *map, const struct space *space,
		      const struct user_stack *stack, const char *ret[static 2])
{
	bool has_jit = false, has_unnamed = false, has_dropped = false;
	for (uint32_t i = 0; i < stack->n_frames; i++) {
		const struct user_frame *frame = &stack->frames[i];
		has_jit |= is_jit(frame);
		if (!is_jit(frame) || frame->function)
			continue;
		has_unnamed = true;
		has_dropped |= map && jit_map_lacks(map, frame->address);
	}
	if (!has_jit)
		return;
	/* Look again now and then: after lost records, some of the process's mappings may not be
	 * known yet. */
	if (!h->compiler || (h->compiler == &any_compiler && h->n_stacks % 8 == 0))
		h->compiler = find_compiler(space);

	bool is_cut =
		stack->end == STACK_CUT_NO_RULE && is_jit(&stack->frames[stack->n_frames - 1]);
	/* Halving the counts makes them reflect recent samples. */
	if (++h->n_stacks == 1024) {
		h->n_stacks /= 2;
		h->n_stacks_cut /= 2;
		h->n_stacks_unnamed /= 2;
	}
	h->n_stacks_cut += is_cut;
	h->n_stacks_unnamed += has_unnamed;

	if (has_dropped) {
		jit_map_count_miss(map);
		ret[0] = "Some names of JIT code did not fit in memory: raise memory_limit.";
	} else if (has_unnamed && is_common(h, h->n_stacks_unnamed, 4)) {
		ret[0] = advice_on_names(h->compiler);
	}
	if (is_cut && is_common(h, h->n_stacks_cut, 32))
		ret[1] = h->compiler->for_stacks;
}
