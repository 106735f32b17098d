#include "runtime/perf_map/jit_hint.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/os/spawn.h"
#include "base/text/text.h"

struct compiler {
	/* Globs that begin with a letter. A process that maps such a file has this compiler. */
	const char *file_names[3];
	const char *for_names, *for_stacks;
	/* For a runtime whose frames profd cannot read: what is said until the process has a list.
	 */
	const char *unreadable;
	/* A library of profd's to recommend instead of for_names if it is installed, and the advice
	 * to which its path is appended. */
	const char *library, *for_library;
	bool has_walker;    /* profd reads most of its versions by itself. */
	bool has_libjvm;    /* It is not HotSpot all the same. */
	bool is_often_idle; /* Many programs map its file and never have it compile anything. */
};

static const struct compiler compilers[] = {
	{
		.file_names = {"libjvm.so"},
		.for_names =
			"Java code has no names: run `jcmd PID Compiler.perfmap` now and then.",
		.for_stacks = "Java stacks are cut: start the JVM with -XX:+PreserveFramePointer.",
		.library = "libprofd-jvm.so",
		.for_library = "Java code has no names: start the JVM with -agentpath:",
		.has_walker = true,
	},
	{
		.file_names = {"node", "nodejs", "libnode.so*"},
		.for_names = "JavaScript code has no names: start Node with --perf-basic-prof "
			     "--interpreted-frames-native-stack.",
		.has_walker = true,
	},
	{
		.file_names = {"libpcre2-*", "libpcre.so*"},
		.for_names =
			"[jit] is a regular expression that PCRE has compiled. It has no name, "
			"but its callers tell which one it is.",
		.is_often_idle = true,
	},
	{
		.file_names = {"luajit*", "libluajit*"},
		.unreadable =
			"LuaJIT has native stacks only. [jit] is Lua code that it has compiled, "
			"which has names if LuaJIT was built with -DLUAJIT_USE_PERFTOOLS.",
	},
	{
		.file_names = {"libcoreclr.so"},
		.unreadable =
			".NET has native stacks only. For names, set DOTNET_PerfMapEnabled=1.",
	},
	{
		.file_names = {"beam.smp"},
		.unreadable =
			"Erlang has native stacks only. For names, start it with +JPperf true.",
	},
	{
		.file_names = {"libj9vm*.so"},
		.has_libjvm = true,
		.unreadable =
			"OpenJ9 has native stacks only. For names, start it with -Xjit:perfTool.",
	},
	{
		.file_names = {"libpypy*-c.so"},
		.unreadable = "PyPy has native stacks only: profd cannot read its frames.",
	},
	{
		.file_names = {"llvmjit.so"},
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
		return compiler->for_names ?: compiler->unreadable;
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
	const char *name = m && m->file ? text_base_name(m->file->path) : NULL;
	for (const struct compiler *c = compilers; name && c < compilers + G_N_ELEMENTS(compilers);
	     c++)
		for (size_t n = 0; n < G_N_ELEMENTS(c->file_names) && c->file_names[n]; n++)
			if (*name == *c->file_names[n] && fnmatch(c->file_names[n], name, 0) == 0)
				return c;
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

const struct compiler *jit_hint_find_unreadable(const struct space *space)
{
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct compiler *compiler = compiler_in(space_mapping(space, i));
		if (compiler && compiler->unreadable)
			return compiler;
	}
	return NULL;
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
		/* Code that an interpreter has claimed as its own has a name, and no mapping. */
		has_jit |= is_jit(frame) || (frame->function && !frame->mapping);
		if (!is_jit(frame) || frame->function)
			continue;
		has_unnamed = true;
		has_dropped |= map && jit_map_lacks(map, frame->address);
		has_unsought |= inherited && jit_map_is_in_debt(inherited) &&
				jit_map_lacks(inherited, frame->address);
	}
	/* A program may embed such a runtime and hardly use it. */
	for (uint32_t i = 0; h->unreadable && !map && !inherited && !ret[0] && i < stack->n_frames;
	     i++)
		if ((!i || stack->frames[i].mapping != stack->frames[i - 1].mapping) &&
		    compiler_in(stack->frames[i].mapping) == h->unreadable)
			ret[0] = h->unreadable->unreadable;
	if (!has_jit)
		return;
	/* Look again now and then: a process may have two compilers, and after lost records some of
	 * its mappings may not be known yet. */
	if (h->n_stacks % (h->compiler == &any_compiler ? 8 : 256) == 0 || !h->compiler)
		h->compiler = find_compiler(space, stack);
	if (h->unreadable && h->unreadable->has_libjvm && h->compiler->library)
		h->compiler = h->unreadable;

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
