/* Defines CPython's struct runtime. The functions here decide which builds can be read, and tell
 * the walker where a process's interpreter is. */
#include "runtime/python/python_runtime.h"

#include <glib.h>

#include "runtime/python/python_versions.h"

extern const struct walker_object python_walker;

static char *name_build(const struct python_facts *facts)
{
	uint64_t version = facts->version;
	if (version == PYTHON_VERSION_OLD)
		return g_strdup("A Python older than 3.8");
	if (version == PYTHON_VERSION_UNKNOWN)
		return g_strdup("A Python");
	return g_strdup_printf("%s %u.%u%s",
			       python_is_free_threaded(facts) ? "Free-threaded Python" : "Python",
			       (uint8_t)(version >> 24), (uint8_t)(version >> 16),
			       python_is_preview(facts) ? " alpha or beta" : "");
}

static void write_note(struct runtime_file *file, const struct python_facts *facts)
{
	g_autofree char *name = name_build(facts);
	bool lacks_symbols = facts->version == PYTHON_VERSION_UNKNOWN ||
			     (facts->is_incomplete && facts->version != PYTHON_VERSION_OLD);
	g_snprintf(file->note, sizeof(file->note), "%s has native stacks only: %s.", name,
		   lacks_symbols
			   ? "its file is stripped. Keep its symbols, or link it with -rdynamic"
			   : "profd reads the frames of CPython " PYTHON_KNOWN_VERSIONS);
}

static void check_facts(const void *facts, struct runtime_file *file)
{
	struct python_build *b = (struct python_build *)file->own;
	memcpy(&b->facts, facts, sizeof(b->facts));
	file->anchor = b->facts.eval[0].start;
	if (b->facts.is_incomplete || !python_versions_find(&b->facts, &b->layout))
		write_note(file, &b->facts);
}

static bool describe(const struct runtime_process *process, void *description)
{
	const struct python_build *b = python_build_of(process->file);
	*(struct python_process *)description = (struct python_process){
		.runtime = process->anchor + b->facts.runtime_from_eval,
		.code_type = process->anchor + b->facts.code_type_from_eval,
		.eval = process->anchor,
		.text_start = process->text_start,
		.text_end = process->text_end,
		.layout = b->layout,
	};
	return true;
}

static bool is_evaluator(const struct runtime_file *file, uint64_t offset)
{
	const struct python_part *parts = python_build_of(file)->facts.eval;
	for (size_t i = 0; i < PYTHON_MAX_EVAL_PARTS; i++)
		if (offset >= parts[i].start && offset < parts[i].end)
			return true;
	return false;
}

static bool starts_coroutines(const char *path)
{
	return strstr(path, "/_greenlet.");
}

/* The GIL's futexes are the only ones within _PyRuntime on which a thread waits for long. */
static bool is_global_lock(const struct runtime_process *process, uint64_t address)
{
	const struct python_facts *facts = &python_build_of(process->file)->facts;
	return address - (process->anchor + facts->runtime_from_eval) < facts->runtime_size;
}

const struct runtime python_runtime = {
	.language = &python_language,
	.min_file_bytes = 1 << 20, /* An interpreter takes several times this. */
	.facts_size = sizeof(struct python_facts),
	.file_size = sizeof(struct python_build),
	.check_facts = check_facts,
	.walker = &python_walker,
	.style = WALKER_BESIDE,
	.describe = describe,
	.decode = python_decode,
	.clear_code = python_clear_code,
	.expand = python_expand,
	.is_evaluator = is_evaluator,
	.starts_coroutines = starts_coroutines,
	.walk_waiting = python_walk_waiting,
	.is_global_lock = is_global_lock,
	.entry_probe = &python_entry_probe,
};
