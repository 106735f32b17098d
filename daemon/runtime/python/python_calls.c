/* CPython that was built --with-dtrace has a probe at the start of every Python function. */
#include "arch_registers.h"
#include "runtime/python/python_build.h"
#include "track/calls/call_plan.h"
#include "track/calls/call_site.h"
#include "track/elf_client/elf_helper.h"

#define MAX_SITES 8

/* The offset of gilstate.tstate_current in _PyRuntime; 0 for a version that cannot be counted. From
 * 3.11 the probe is still listed, but ordinary calls do not reach it. */
static uint64_t running_thread_offset(unsigned minor)
{
	return minor == 8 ? 1368 : minor == 9 || minor == 10 ? 568 : 0;
}

static void add_site(struct call_plan *plan, const struct call_file *file,
		     const struct python_build *b, const struct static_probe *site,
		     uint64_t thread_offset)
{
	uint64_t eval_from_probe = b->facts.eval[0].start - site->probe;
	struct call_probe probe = {
		.file = file,
		.name = g_strdup("Python's functions"),
		.offset = site->probe,
		.semaphore = site->semaphore,
		.python = {eval_from_probe + b->facts.runtime_from_eval + thread_offset,
			   site->argument_words[0] % N_PROBE_ARGUMENT_WORDS,
			   site->argument_words[1] % N_PROBE_ARGUMENT_WORDS, b->layout.thread_id,
			   b->layout.thread_frame, b->layout.frame_code, b->layout.code_first_line},
	};
	g_array_append_val(plan->probes, probe);
}

/* Returns why there are none, or NULL. */
static const char *add_sites(struct call_plan *plan, const struct elf_options *options,
			     const struct call_file *file, const struct python_build *b)
{
	unsigned minor = b->facts.version >> 16 & 0xff;
	uint64_t thread_offset = running_thread_offset(minor);
	if (minor > 10)
		return "from 3.11 on, calls no longer pass the interpreter's function__entry probe";
	if (!thread_offset || *b->note)
		return "profd cannot read this interpreter's frames";

	struct elf_helper helper = elf_helper_make(ELF_JOB_STATIC_PROBES, file->fd,
						   MAX_SITES * sizeof(struct static_probe));
	helper.arguments = (const char *const[]){"python", "function__entry", NULL};
	g_autoptr(GBytes) answer = NULL;
	int r = elf_helper_read(options, &helper, &answer);
	if (r < 0)
		return elf_helper_error(r);
	size_t size;
	const struct static_probe *sites = g_bytes_get_data(answer, &size);
	if (size < sizeof(*sites))
		return "it has no function__entry probe, which takes a build --with-dtrace";
	for (size_t i = 0; i < size / sizeof(*sites); i++)
		add_site(plan, file, b, &sites[i], thread_offset);
	return NULL;
}

void call_plan_add_python(struct call_plan *plan, const struct elf_options *options,
			  const struct call_file *file)
{
	struct python_build *build = python_build_find(options, file->fd);
	const char *obstacle = build ? add_sites(plan, options, file, build) : NULL;
	if (obstacle)
		call_plan_warn(plan, "Python functions cannot be counted in %s: %s.", file->path,
			       obstacle);
	python_build_unref(build);
}
