/* Defines V8's struct runtime. The walker needs nothing from the live process: it is told only
 * where the builtins are, and the layouts of the build. */
#include <glib.h>

#include "runtime/common/code_catalog.h"
#include "runtime/v8/code/v8_code.h"
#include "runtime/v8/script/v8_script_set.h"
#include "runtime/v8/v8_copies.h"
#include "runtime/v8/v8_versions.h"
#include "track/user_stack.h"

extern const struct language v8_language;
extern const struct walker_object v8_walker;

static void check_facts(const void *facts, struct runtime_file *file)
{
	struct v8_facts found;
	memcpy(&found, facts, sizeof(found));
	file->anchor = file->stepped_start = found.builtins_offset;
	file->stepped_end = found.builtins_offset + found.builtins_size;
	g_autofree char *note = v8_versions_find(&found, (struct v8_process *)file->own);
	if (note)
		g_strlcpy(file->note, note, sizeof(file->note));
}

static bool describe(const struct runtime_process *process, void *description)
{
	struct v8_process *p = memcpy(description, process->file->own, sizeof(*p));
	p->builtins = process->anchor;
	return true;
}

static struct runtime_code *decode(struct cursor *record, const struct code_catalog *catalog)
{
	struct cursor ahead = *record;
	cursor_bytes(&ahead, sizeof(struct runtime_code_record));
	if (cursor_u32(&ahead) != V8_RECORD_SCRIPT)
		return v8_code_decode(record, catalog, code_catalog_hold);
	return v8_script_decode(record);
}

static void clear_code(void *code)
{
	if (((struct v8_piece *)code)->kind != V8_RECORD_SCRIPT)
		v8_code_clear(code);
	else
		v8_script_clear(code);
}

static uint32_t expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
		       uint32_t room)
{
	if (((const struct v8_piece *)code)->kind != V8_RECORD_SCRIPT)
		return v8_code_expand(code, place, frames, room);
	frames[0] = (struct user_frame){0};
	return 1;
}

static const struct runtime_function labels[V8_N_LABELS] = {
	[V8_LABEL_REGEXP] = {&v8_language, "(regular expression)", ""},
	[V8_LABEL_WASM] = {&v8_language, "(WebAssembly)", ""},
	[V8_LABEL_STUB] = {&v8_language, "generated stub", LANGUAGE_STUB_FILE},
};

const struct runtime v8_runtime = {
	.language = &v8_language,
	.min_file_bytes = 8 << 20, /* V8 takes several times this. */
	.facts_size = sizeof(struct v8_facts),
	.file_size = sizeof(struct v8_process),
	.check_facts = check_facts,
	.walker = &v8_walker,
	.style = WALKER_STEPS,
	.step = v8_step_copy,
	.describe = describe,
	.labels = labels,
	.n_labels = V8_N_LABELS,
	.decode = decode,
	.clear_code = clear_code,
	.expand = expand,
	.open = v8_script_set_open,
	.close = v8_script_set_close,
	.inspector = &v8_script_set_inspector,
	.free_process = v8_script_set_free_process,
	.prepare_code = v8_script_set_prepare,
	.has_unready_code = v8_script_any_unready,
	.advise = v8_script_set_advise,
};
