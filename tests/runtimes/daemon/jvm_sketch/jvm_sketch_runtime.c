/* The row of the HotSpot sketch: a runtime that walks in steps, and needs to see the live process
 * first. */
#include "runtime/runtime.h"
#include "tests/runtimes/daemon/jvm_sketch/jvm_sketch.h"
#include "track/user_stack.h"

extern const struct language jvm_sketch_language;
extern const struct walker_object jvm_sketch_walker;

struct jvm_method {
	struct runtime_code head;
	struct runtime_function function;
};

static void check_facts(const void *facts, struct runtime_file *file)
{
	memcpy(file->own, facts, sizeof(struct jvm_facts));
	file->anchor = ((const struct jvm_facts *)facts)->anchor_offset;
}

static bool describe(const struct runtime_process *process, void *description)
{
	if (process->own)
		memcpy(description, process->own, sizeof(struct jvm_process));
	return process->own;
}

static int length_of(const struct jvm_symbol *symbol)
{
	return MIN(symbol->length, sizeof(symbol->text));
}

static struct runtime_code *decode(struct cursor *record, const struct code_catalog *catalog)
{
	const struct jvm_method_record *r = cursor_bytes(record, sizeof(*r));
	if (!r || !r->name.length)
		return NULL;
	char *name = g_strdup_printf("%.*s.%.*s", length_of(&r->class_name), r->class_name.text,
				     length_of(&r->name), r->name.text);
	struct jvm_method *method = g_rc_box_new(struct jvm_method);
	*method = (struct jvm_method){
		.head.bytes = sizeof(*method) + sizeof(*r),
		.function = {&jvm_sketch_language, g_strdelimit(name, "/", '.'), ""}};
	return &method->head;
}

static void clear_code(void *method)
{
	g_free((char *)((struct jvm_method *)method)->function.name);
}

static uint32_t expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
		       uint32_t room)
{
	frames[0] = (struct user_frame){.address = code->id,
					.function = &((const struct jvm_method *)code)->function};
	return 1;
}

const struct runtime jvm_sketch_runtime = {
	.language = &jvm_sketch_language,
	.min_file_bytes = 1 << 20,
	.facts_size = sizeof(struct jvm_facts),
	.file_size = sizeof(struct jvm_facts),
	.check_facts = check_facts,
	.inspector = &jvm_sketch_inspector,
	.free_process = g_free,
	.walker = &jvm_sketch_walker,
	.style = WALKER_STEPS,
	.describe = describe,
	.decode = decode,
	.clear_code = clear_code,
	.expand = expand,
};
