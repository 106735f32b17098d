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
	bool has_walker;    /* profd reads most of its versions by itself. */
	bool is_often_idle; /* Many programs map its file and never have it compile anything. */
};

static const struct compiler compilers[] = {
	{
		.file_names = {"*/libjvm.so"},
		.for_names =
			"Java code has no names: run `jcmd PID Compiler.perfmap` now and then.",
		.for_stacks = "Java stacks are cut: start the JVM with -XX:+PreserveFramePointer.",
		.library = "libprofd-jvm.so",
		.for_library = "Java code has no names: start the JVM with -agentpath:",
		.has_walker = true,
	},
	{
		.file_names = {"*/node", "*/nodejs", "*/libnode.so*"},
		.for_names = "JavaScript code has no names: start Node with --perf-basic-prof "
			     "--interpreted-frames-native-stack.",
		.has_walker = true,
	},
	{
		.file_names = {"*/libpcre2-*", "*/libpcre.so*"},
		.for_names =
			"[jit] is a regular expression that PCRE has compiled. It has no name, "
			"but its callers tell which one it is.",
		.is_often_idle = true,
	},
	{
		.file_names = {"*/luajit*", "*/libluajit*"},
		.for_names =
			"[jit] is Lua code that LuaJIT has compiled. It has names only if LuaJIT "
			"was built with -DLUAJIT_USE_PERFTOOLS.",
	},
	{
		.file_names = {"*/llvmjit.so"},
		.for_names = "[jit] is a query that PostgreSQL has compiled: for names, set "
			     "jit_profiling_support = on.",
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

static const struct compiler *compiler_in(const struct mapping *m)
{
	for (const struct compiler *compiler = compilers;
	     m && m->file && compiler < compilers + G_N_ELEMENTS(compilers); compiler++)
		for (size_t n = 0;
		     n < G_N_ELEMENTS(compiler->file_names) && compiler->file_names[n]; n++)
			if (fnmatch(compiler->file_names[n], m->file->path, 0) == 0)
				return compiler;
	return NULL;
}

bool jit_hint_expects_walker(const struct space *space)
{
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct compiler *compiler = compiler_in(space_mapping(space, i));
		if (compiler && compiler->has_walker)
			return true;
	}
	return false;
}

static bool is_jit(const struct user_frame *frame)
{
	return frame->mapping && mapping_is_jit(frame->mapping);
}

/* Tells the compiler by the file that has called the stack's generated code, or else by the files
 * of the process. */
static const struct compiler *find_compiler(const struct space *space,
					    const struct user_stack *stack)
{
	const struct compiler *found = NULL;
	for (uint32_t i = 1; i < stack->n_frames && !found; i++)
		if (is_jit(&stack->frames[i - 1]) && !is_jit(&stack->frames[i]))
			found = compiler_in(stack->frames[i].mapping);
	for (guint i = 0; i < space->mappings->len && !found; i++) {
		const struct compiler *mapped = compiler_in(space_mapping(space, i));
		found = mapped && !mapped->is_often_idle ? mapped : NULL;
	}
	return found ?: &any_compiler;
}

/* Returns whether a problem is in more than one of so many stacks. Even with the right flags, code
 * occasionally runs before it is listed, or is stopped while it builds its frame. As a JVM
 * starts, that cuts up to one stack in 16. */
static bool is_common(const struct jit_hints *h, uint64_t n_stacks, uint64_t at_least,
		      uint64_t one_in)
{
	return n_stacks >= at_least && n_stacks > h->n_stacks / one_in;
}

void jit_hints_advise(struct jit_hints *h, struct jit_map *map, struct jit_map *inherited,
		      const struct space *space, const struct user_stack *stack,
		      const char *ret[static 2])
{
	bool has_jit = false, has_unnamed = false, has_dropped = false, has_unsought = false;
	for (uint32_t i = 0; i < stack->n_frames; i++) {
		const struct user_frame *frame = &stack->frames[i];
		has_jit |= is_jit(frame);
		if (!is_jit(frame) || frame->function)
			continue;
		has_unnamed = true;
		has_dropped |= map && jit_map_lacks(map, frame->address);
		has_unsought |= inherited && jit_map_is_in_debt(inherited) &&
				jit_map_lacks(inherited, frame->address);
	}
	if (!has_jit)
		return;
	/* Look again now and then: a process may have two compilers, and after lost records some of
	 * its mappings may not be known yet. */
	if (h->n_stacks % (h->compiler == &any_compiler ? 8 : 256) == 0 || !h->compiler)
		h->compiler = find_compiler(space, stack);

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
	} else if (has_unsought) {
		ret[0] = "Some JIT code of forked processes has no names: searching their parents' "
			 "lists took too much CPU time.";
	} else if (has_unnamed && is_common(h, h->n_stacks_unnamed, 10, 4)) {
		ret[0] = advice_on_names(h->compiler);
	}
	if (is_cut && is_common(h, h->n_stacks_cut, 40, 8))
		ret[1] = h->compiler->for_stacks;
}
