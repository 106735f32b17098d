/* V8 exports only some of its offsets, and not the same ones in every version. So each version has
 * a row here and in code/v8_formats.c, and the rows are checked against what the file does export.
 * Instance types change with the build's options, and always come from the file. */
#include "runtime/v8/v8_versions.h"

#include <glib.h>

#include "runtime/v8/code/v8_formats.h"

#define KNOWN_VERSIONS "Node 18, 20, 22, 24, 25 and 26"
/* The instance types of plain functions, of classes and of builtin constructors are in a row. */
#define N_FUNCTION_TYPES 17

static const struct version {
	uint32_t number;
	uint8_t function_shared, header_size, code_start, kind_regexp;
} versions[] = {
	{1002, 24, 128, 0, 3}, /* Node 18 */
	{1103, 24, 16, 40, 3}, /* Node 20 */
	{1204, 32, 32, 40, 3}, /* Node 22 */
	{1306, 32, 32, 40, 3}, /* Node 24 */
	{1401, 32, 32, 40, 3}, /* Node 25 */
	{1406, 32, 32, 40, 4}, /* Node 26 */
};

static const char *const symbols[] = {V8_CONSTANTS(V8_CONSTANT_SYMBOL)};

struct reading {
	const int32_t *constants;
	const char *missing, *unexpected; /* The symbol of a constant that is so, or NULL. */
};

static uint16_t need(struct reading *r, enum v8_constant constant)
{
	if (r->constants[constant] == V8_ABSENT && !r->missing)
		r->missing = symbols[constant];
	return r->constants[constant];
}

static void expect(struct reading *r, enum v8_constant constant, int32_t value)
{
	if (r->constants[constant] != V8_ABSENT && r->constants[constant] != value)
		r->unexpected = symbols[constant];
}

static void read_types(struct reading *r, struct v8_process *p)
{
	p->code.type_shared = need(r, V8_CONSTANT_TYPE_SHARED);
	p->code.type_scope = need(r, V8_CONSTANT_TYPE_SCOPE);
	p->code.type_script = need(r, V8_CONSTANT_TYPE_SCRIPT);
	p->code.type_debug_info = need(r, V8_CONSTANT_TYPE_DEBUG_INFO);
	p->code.type_code = need(r, V8_CONSTANT_TYPE_CODE);
	p->code.type_bytecodes = need(r, V8_CONSTANT_TYPE_BYTECODES);
	p->code.type_interpreter_data = need(r, V8_CONSTANT_TYPE_INTERPRETER_DATA);
	p->code.type_bytes = need(r, V8_CONSTANT_TYPE_BYTES);
	p->code.type_uncompiled = need(r, V8_CONSTANT_TYPE_UNCOMPILED);
	if (p->code.version >= 1204)
		p->code.type_trusted_bytes = need(r, V8_CONSTANT_TYPE_TRUSTED_BYTES);
	p->frames.type_instructions = need(r, p->frames.code_start ? V8_CONSTANT_TYPE_INSTRUCTIONS
								   : V8_CONSTANT_TYPE_CODE);
	p->frames.first_function_type = need(r, V8_CONSTANT_TYPE_FUNCTION);
	p->frames.last_function_type = p->frames.first_function_type + N_FUNCTION_TYPES - 1;
	p->frames.frame_builtin_exit = need(r, V8_CONSTANT_FRAME_BUILTIN_EXIT);
	p->frames.frame_wasm = (uint8_t)r->constants[V8_CONSTANT_FRAME_WASM]; /* 0 if absent. */
}

static void check_offsets(struct reading *r, const struct v8_process *p)
{
	expect(r, V8_CONSTANT_FRAME_FUNCTION, -16);
	expect(r, V8_CONSTANT_FRAME_BYTECODES, -32);
	expect(r, V8_CONSTANT_FRAME_OFFSET, -40);
	expect(r, V8_CONSTANT_MAP_TYPE, 12);
	expect(r, V8_CONSTANT_KIND_BASELINE, p->code.kind_baseline);
	expect(r, V8_CONSTANT_FUNCTION_SHARED, p->frames.function_shared);
	expect(r, V8_CONSTANT_SHARED_NAME, p->code.shared_name);
	expect(r, V8_CONSTANT_BYTECODES_FIRST, p->code.bytecodes_first);
	expect(r, V8_CONSTANT_CODE_FLAGS, p->code.code_flags);
	expect(r, V8_CONSTANT_CODE_SIZE, p->code.code_size);
	expect(r, V8_CONSTANT_CODE_START, p->frames.code_start ?: p->frames.header_size);
	expect(r, V8_CONSTANT_HEADER_SIZE, p->frames.header_size);
}

static const struct version *find_version(int64_t number)
{
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		if (versions[i].number == number)
			return &versions[i];
	return NULL;
}

static char *refuse(const char *name, const char *reason, const char *symbol)
{
	return g_strdup_printf("%s has native stacks only: %s%s.", name, reason, symbol);
}

char *v8_versions_find(const struct v8_facts *facts, struct v8_process *ret)
{
	struct reading r = {facts->constants};
	uint16_t major = need(&r, V8_CONSTANT_MAJOR), minor = need(&r, V8_CONSTANT_MINOR);
	if (r.missing)
		return refuse("A V8", "its file does not export ", r.missing);
	g_autofree char *name = g_strdup_printf("V8 %u.%u", major, minor);
	if (facts->constants[V8_CONSTANT_TAGGED_SIZE] == 4)
		return refuse(name, "it is built with compressed pointers", "");
	const struct version *v = minor < 100 ? find_version(100 * major + minor) : NULL;
	const struct v8_format *format = v ? v8_format_find(v->number) : NULL;
	if (!format)
		return refuse(name, "profd reads the frames of " KNOWN_VERSIONS, "");

	struct v8_process p = {.builtins_offset = facts->builtins_offset,
			       .builtins_size = facts->builtins_size,
			       .builtins_first_word = facts->builtins_first_word,
			       .frames = {.function_shared = v->function_shared,
					  .header_size = v->header_size,
					  .code_start = v->code_start,
					  .kind_regexp = v->kind_regexp},
			       .code = format->layout};
	need(&r, V8_CONSTANT_TAGGED_SIZE);
	read_types(&r, &p);
	check_offsets(&r, &p);
	if (r.missing)
		return refuse(name, "its file does not export ", r.missing);
	if (r.unexpected)
		return refuse(name, "its layout differs from Node's in ", r.unexpected);
	if (!p.builtins_size)
		return refuse(name, "its builtins were not found, since it lacks .eh_frame", "");
	*ret = p;
	return NULL;
}
