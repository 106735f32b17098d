/* Turns the walker's description of a code object into a function with its lines. */
#include "runtime/python/python_lines.h"
#include "runtime/python/python_runtime.h"
#include "track/user_stack.h"

/* What the allocator adds to a code object, its two strings and its array. */
#define OVERHEAD_BYTES 64

struct python_code {
	struct runtime_code head;
	struct runtime_function function;
	int32_t first_traceable;
	GArray *lines; /* For python_lines_find(). */
};

/* Converts a Python string with `width` bytes per character to UTF-8. Returns NULL if the width is
 * invalid. Python stores each byte of a path that is not valid UTF-8 as a surrogate, which becomes
 * that byte again here. */
static char *decode_string(const void *data, size_t size, size_t width)
{
	if (width != 1 && width != 2 && width != 4)
		return NULL;
	GString *text = g_string_sized_new(size / width);
	for (struct cursor c = cursor_make(data, size); cursor_left(&c) >= width;) {
		gunichar character = (gunichar)cursor_uint(&c, width);
		if (character >= 0xdc80 && character <= 0xdcff)
			g_string_append_c(text, (char)character);
		else
			g_string_append_unichar(text, character && g_unichar_validate(character)
							      ? character
							      : 0xfffd);
	}
	return g_string_free(text, FALSE);
}

/* Returns whether the last part of a qualified name is `plain`. It is not after
 * code.replace(co_name=...), and Python's tracebacks then show the plain name. */
static bool qualifies(const char *name, const char *plain)
{
	size_t n_before = strlen(name) - strlen(plain);
	return g_str_has_suffix(name, plain) && (!n_before || name[n_before - 1] == '.');
}

struct runtime_code *python_decode(struct cursor *record, const struct code_catalog *catalog)
{
	const struct python_code_record *r = cursor_bytes(record, sizeof(*r));
	const void *texts[N_PYTHON_TEXTS];
	for (int i = 0; r && i < N_PYTHON_TEXTS; i++)
		texts[i] = cursor_bytes(record, r->sizes[i]);
	if (!r || cursor_failed(record))
		return NULL;
	g_autofree char *name =
		decode_string(texts[PYTHON_NAME], r->sizes[PYTHON_NAME], r->widths[PYTHON_NAME]);
	g_autofree char *file =
		decode_string(texts[PYTHON_FILE], r->sizes[PYTHON_FILE], r->widths[PYTHON_FILE]);
	g_autofree char *plain =
		decode_string(texts[PYTHON_PLAIN_NAME], r->sizes[PYTHON_PLAIN_NAME],
			      r->widths[PYTHON_PLAIN_NAME]);
	if (!name || !file || !plain)
		return NULL;
	char **shown = qualifies(name, plain) ? &name : &plain;

	bool has_lines = r->widths[PYTHON_LINES];
	size_t lines_size = has_lines ? r->sizes[PYTHON_LINES] : 0;
	struct python_code *code = g_rc_box_new(struct python_code);
	*code = (struct python_code){
		.function = {&python_language, g_steal_pointer(shown), g_steal_pointer(&file),
			     MAX(r->first_line, 0)},
		.first_traceable = r->first_traceable,
		.lines = python_lines_decode(r->line_format, r->first_line, texts[PYTHON_LINES],
					     lines_size,
					     !has_lines || lines_size == PYTHON_MAX_LINES_BYTES),
	};
	/* The strings and the array have each been rounded up, at most to twice their size. */
	code->head.bytes = sizeof(*code) + OVERHEAD_BYTES +
			   2 * (strlen(code->function.name) + strlen(code->function.file) +
				code->lines->len * sizeof(struct python_run));
	return &code->head;
}

void python_clear_code(void *code)
{
	struct python_code *c = code;
	g_free((char *)c->function.name);
	g_free((char *)c->function.file);
	g_array_unref(c->lines);
}

/* As in a traceback, a frame that is still being set up is left out. That also hides the frames
 * that the interpreter inserts for its own use. */
uint32_t python_expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
		       uint32_t room)
{
	const struct python_code *c = (const struct python_code *)code;
	if (place < c->first_traceable)
		return 0;
	frames[0] = (struct user_frame){.address = code->id,
					.function = &c->function,
					.line = python_lines_find(c->lines, place)};
	return 1;
}
