/* The toy interpreter's row. It is the smallest runtime that keeps a stack of its own. */
#include "runtime/common/host_bpf.h"
#include "tests/runtimes/daemon/toy/toy_facts.h"
#include "track/user_stack.h"

/* After host_bpf.h, which stands in for BPF. */
#include "tests/runtimes/bpf/toy/toy_frames.h"

extern const struct language toy_language;
extern const struct walker_object toy_walker;

struct toy_code {
	struct runtime_code head;
	struct runtime_function function;
};

static const struct toy_facts *facts_of(const struct runtime_file *file)
{
	return (const struct toy_facts *)file->own;
}

static void check_facts(const void *facts, struct runtime_file *file)
{
	memcpy(file->own, facts, sizeof(struct toy_facts));
	file->anchor = facts_of(file)->eval_offset;
}

static bool describe(const struct runtime_process *process, void *description)
{
	*(struct toy_process *)description =
		(struct toy_process){process->anchor + facts_of(process->file)->current_from_eval};
	return true;
}

static struct runtime_code *decode(struct cursor *record, const struct code_catalog *catalog)
{
	cursor_bytes(record, sizeof(struct runtime_code_record));
	const struct toy_function *f = cursor_bytes(record, sizeof(*f));
	if (!f)
		return NULL;
	struct toy_code *code = g_rc_box_new(struct toy_code);
	*code = (struct toy_code){
		.head.bytes = sizeof(*code) + sizeof(*f),
		.function = {&toy_language, g_strndup(f->name, sizeof(f->name)),
			     g_strndup(f->file, sizeof(f->file)), f->first_line},
	};
	return &code->head;
}

static void clear_code(void *code)
{
	struct toy_code *c = code;
	g_free((char *)c->function.name);
	g_free((char *)c->function.file);
}

static uint32_t expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
		       uint32_t room)
{
	frames[0] = (struct user_frame){.address = code->id,
					.function = &((const struct toy_code *)code)->function,
					.line = place};
	return 1;
}

static bool is_evaluator(const struct runtime_file *file, uint64_t offset)
{
	return offset - file->anchor < facts_of(file)->eval_size;
}

static struct runtime_ref walk_waiting(const struct runtime_entry *process, uint64_t salt,
				       const struct waiting_stack *thread)
{
	g_autofree struct toy_walk *w = g_new0(struct toy_walk, 1);
	struct runtime_ref ref = {0};
	beside_start(&w->stack, process->runtime, salt);
	toy_walk(w, (const struct toy_process *)process->description, &ref);
	return ref;
}

const struct runtime toy_runtime = {
	.language = &toy_language,
	.facts_size = sizeof(struct toy_facts),
	.file_size = sizeof(struct toy_facts),
	.check_facts = check_facts,
	.walker = &toy_walker,
	.style = WALKER_BESIDE,
	.describe = describe,
	.decode = decode,
	.clear_code = clear_code,
	.expand = expand,
	.is_evaluator = is_evaluator,
	.walk_waiting = walk_waiting,
};
