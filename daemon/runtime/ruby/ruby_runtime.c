/* Defines CRuby's struct runtime. The walker is compiled here too, for threads that are waiting. */
#include "runtime/common/host_bpf.h"
#include "runtime/common/named_code.h"
#include "runtime/ruby/ruby_facts.h"
#include "runtime/ruby/ruby_waits.h"

/* After host_bpf.h, which stands in for BPF. */
#include "bpf/runtime/ruby/ruby_frames.h"

#define KNOWN_VERSIONS "3.1 to 4.0"

extern const struct language ruby_language;
extern const struct walker_object ruby_walker;

#define SINCE_3_2 .thread_context = 48, .body_lines = 112
#define SINCE_3_3 SINCE_3_2, .frame_bytes = 56, .naming = RUBY_IN_FIELDS, .class_name = 152

static const struct version {
	uint32_t major, minor;
	struct ruby_layout layout;
} versions[] = {
	{3,
	 1,
	 {.frame_bytes = 64,
	  .thread_context = 40,
	  .body_lines = 120,
	  .is_line_tagged = true,
	  .is_length_in_flags = true,
	  .singleton_flag = 1 << 12,
	  .naming = RUBY_IN_TABLE}},
	{3, 2, {SINCE_3_2, .frame_bytes = 64, .singleton_flag = 1 << 12, .naming = RUBY_IN_SHAPE}},
	{3, 3, {SINCE_3_3, .singleton_flag = 1 << 12, .class_object = 128}},
	{3, 4, {SINCE_3_3, .singleton_flag = 1 << 13, .class_object = 128}},
	{4, 0, {SINCE_3_3, .singleton_flag = 1 << 13, .class_object = 136}},
};

static const struct runtime_function compiled_code = {&ruby_language, "[Ruby JIT]",
						      LANGUAGE_STUB_FILE};

static const struct ruby_facts *facts_of(const struct runtime_file *file)
{
	return (const struct ruby_facts *)file->own;
}

static const struct ruby_layout *find_layout(const struct ruby_facts *facts)
{
	for (const struct version *v = versions; v < versions + G_N_ELEMENTS(versions); v++)
		if (v->major == facts->major && v->minor == facts->minor)
			return &v->layout;
	return NULL;
}

static void check_facts(const void *found, struct runtime_file *file)
{
	memcpy(file->own, found, sizeof(struct ruby_facts));
	const struct ruby_facts *facts = facts_of(file);
	file->anchor = facts->eval_offset;
	file->evaluator_bytes = facts->eval_size;
	const char *why = !find_layout(facts)   ? "profd reads the frames of CRuby " KNOWN_VERSIONS
			  : !facts->eval_offset ? "rb_vm_exec was not found in this build"
			  : !facts->symbols_from_eval ? "its symbols were not found in this build"
						      : NULL;
	if (why)
		g_snprintf(file->note, sizeof(file->note), "Ruby %u.%u has native stacks only: %s.",
			   facts->major, facts->minor, why);
}

static bool describe(const struct runtime_process *process, void *description)
{
	const struct ruby_facts *facts = facts_of(process->file);
	struct ruby_process *p = description;
	*p = (struct ruby_process){process->anchor + facts->symbols_from_eval, facts->collector,
				   *find_layout(facts)};
	p->collector.start += p->collector.start ? process->anchor : 0;
	p->layout.vm_shapes = facts->vm_shapes;
	return true;
}

/* A label is a method's name, after words such as "block in" for code that is inside it. */
static char *spell(struct named_parts *parts)
{
	if (parts->kind == RUBY_GARBAGE_COLLECTION)
		return g_strdup("[garbage collection]");
	const char *space = *parts->file ? strrchr(parts->name, ' ') : NULL;
	const char *method = space ? space + 1 : parts->name;
	/* The name of a class that is not yet a constant has an address in it. */
	if (!*parts->owner || *parts->owner == '#' || !*method)
		return g_strdup(parts->name);
	return g_strdup_printf("%.*s%s%c%s", (int)(method - parts->name), parts->name, parts->owner,
			       parts->kind == RUBY_SINGLETON_METHOD ? '.' : '#', method);
}

static struct runtime_code *decode(struct cursor *record, const struct code_catalog *catalog)
{
	return named_code_decode(record, &ruby_language, spell);
}

static struct runtime_ref walk_waiting(const struct runtime_entry *process, uint64_t salt,
				       const struct waiting_stack *thread)
{
	g_autofree struct ruby_walk *w = g_new0(struct ruby_walk, 1);
	struct runtime_ref ref = {0};
	beside_start(&w->named.stack, process->runtime, salt);
	w->named.own_salt = salt;
	ruby_take_stack(w, (const struct ruby_process *)process->description, thread->pthread_self,
			true, &ref);
	return ref;
}

const struct runtime ruby_runtime = {
	.language = &ruby_language,
	.min_file_bytes = 2 << 20,
	.facts_size = sizeof(struct ruby_facts),
	.file_size = sizeof(struct ruby_facts),
	.check_facts = check_facts,
	.walker = &ruby_walker,
	.style = WALKER_BESIDE,
	.describe = describe,
	.decode = decode,
	.clear_code = named_code_clear,
	.expand = named_code_expand,
	.is_linked_early = true,
	.compiled_code = &compiled_code,
	.walk_waiting = walk_waiting,
	.judge_futex = ruby_judge_futex,
};
