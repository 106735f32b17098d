/* Defines PHP's struct runtime. The walker is compiled here too, for threads that are waiting. */
#include "runtime/common/host_bpf.h"
#include "runtime/common/named_code.h"
#include "runtime/php/php_facts.h"

/* After host_bpf.h, which stands in for BPF. */
#include "bpf/runtime/php/php_frames.h"

#define FIRST_VERSION PHP_VERSION(8, 0)
#define KNOWN_VERSIONS "8.0 to 8.5"

extern const struct language php_language;
extern const struct walker_object php_walker;

/* One for each version, from Zend/zend_globals.h and Zend/zend_compile.h. */
static const struct php_layout layouts[] = {
	{488, 68, 72, 144}, {488, 68, 72, 144},  {488, 80, 88, 152},
	{488, 76, 80, 144}, {488, 96, 104, 168}, {512, 96, 104, 168},
};

static const struct runtime_function compiled_code = {&php_language, "[PHP JIT]",
						      LANGUAGE_STUB_FILE};

static const struct php_facts *facts_of(const struct runtime_file *file)
{
	return (const struct php_facts *)file->own;
}

static void check_facts(const void *found, struct runtime_file *file)
{
	memcpy(file->own, found, sizeof(struct php_facts));
	const struct php_facts *facts = facts_of(file);
	file->anchor = facts->eval_offset;
	file->evaluator_bytes = facts->eval_size;
	if (!facts->version)
		g_strlcpy(file->note, "A PHP has native stacks only: its version cannot be told.",
			  sizeof(file->note));
	else if (facts->version - FIRST_VERSION >= G_N_ELEMENTS(layouts) || facts->is_thread_safe)
		g_snprintf(file->note, sizeof(file->note),
			   "%sPHP %u.%u has native stacks only: profd reads the frames of "
			   "PHP " KNOWN_VERSIONS ", if it is built without threads.",
			   facts->is_thread_safe ? "Thread-safe " : "",
			   (unsigned)facts->version / 100, (unsigned)facts->version % 100);
}

static bool describe(const struct runtime_process *process, void *description)
{
	const struct php_facts *facts = facts_of(process->file);
	const struct php_layout *layout = &layouts[facts->version - FIRST_VERSION];
	*(struct php_process *)description = (struct php_process){
		.current_frame = process->anchor + facts->globals_from_eval + layout->globals_frame,
		.generator_class = process->anchor + facts->generator_class_from_eval,
		.eval_start = process->anchor,
		.eval_end = process->anchor + facts->eval_size,
		.has_registers = facts->has_registers,
		.layout = *layout,
	};
	return true;
}

/* From 8.4 a closure's name has its place, which changes with every edit above it. Before, it has
 * the namespace. The zero in the name of an anonymous class has already cut its place off. */
static char *spell(struct named_parts *parts)
{
	const char *name = !*parts->name ? php_language.top_level_name : parts->name;
	if (strstr(name, "{closure"))
		name = php_language.anonymous_name;
	return g_strconcat(parts->owner, *parts->owner ? "::" : "", name, NULL);
}

static struct runtime_code *decode(struct cursor *record, const struct code_catalog *catalog)
{
	return named_code_decode(record, &php_language, spell);
}

static struct runtime_ref walk_waiting(const struct runtime_entry *process, uint64_t salt,
				       const struct waiting_stack *thread)
{
	struct runtime_ref ref = {.end = RUNTIME_WHOLE};
	if (thread->record.tid != thread->record.pid)
		return ref;
	g_autofree struct php_walk *w = g_new0(struct php_walk, 1);
	const __u64 *registers = thread->state.registers;
	w->leaf = (struct php_leaf){registers[UNWIND_SP], registers[PHP_FRAME_REGISTER],
				    registers[PHP_OPLINE_REGISTER]};
	beside_start(&w->named.stack, process->runtime, salt);
	php_take_stack(w, (const struct php_process *)process->description, &ref);
	return ref;
}

const struct runtime php_runtime = {
	.language = &php_language,
	.min_file_bytes = 2 << 20,
	.facts_size = sizeof(struct php_facts),
	.file_size = sizeof(struct php_facts),
	.check_facts = check_facts,
	.walker = &php_walker,
	.style = WALKER_BESIDE,
	.describe = describe,
	.decode = decode,
	.clear_code = named_code_clear,
	.expand = named_code_expand,
	.is_linked_early = true,
	.compiled_code = &compiled_code,
	.compiled_is_evaluator = true,
	.walk_waiting = walk_waiting,
};
