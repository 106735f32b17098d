/* A large program has tens of thousands of pieces of code, so each is one allocation. */
#include "runtime/hotspot/code/java_code.h"

#include "bpf/runtime/hotspot/hotspot_records.h"
#include "runtime/common/code_catalog.h"
#include "runtime/hotspot/code/java_lines.h"
#include "runtime/hotspot/code/java_names.h"
#include "store/slot/slot.h"
#include "track/user_stack.h"

extern const struct language hotspot_language;
extern const struct runtime hotspot_runtime;

struct java_code {
	struct runtime_code head;
	bool is_chain;
	uint32_t n_items; /* The number of lines or of scopes. */
};

/* A method or a stub. Its strings follow the lines. */
struct java_method {
	struct java_code code;
	struct runtime_function function;
	struct java_line lines[];
};

/* A place in compiled code at which methods are inlined. */
struct java_chain {
	struct java_code code;
	struct java_scope {
		struct java_method *method; /* NULL if it is unread. */
		uint32_t line;
	} scopes[]; /* Innermost first. */
};

static const char *append(char **at, const char *text)
{
	const char *copy = *at;
	*at = stpcpy(*at, text) + 1;
	return copy;
}

static struct runtime_code *new_method(const char *name, const char *file, const char *detail,
				       const GArray *lines)
{
	uint32_t n_lines = lines ? lines->len : 0;
	size_t bytes = sizeof(struct java_method) + n_lines * sizeof(struct java_line) +
		       strlen(name) + strlen(file) + strlen(detail) + 3;
	struct java_method *m = g_rc_box_alloc(bytes);
	m->code = (struct java_code){.head.bytes = bytes, .n_items = n_lines};
	if (n_lines)
		memcpy(m->lines, lines->data, n_lines * sizeof(struct java_line));
	char *at = (char *)(m->lines + n_lines);
	m->function = (struct runtime_function){&hotspot_language};
	m->function.name = append(&at, name);
	m->function.file = append(&at, file);
	m->function.detail = *detail ? append(&at, detail) : NULL;
	m->function.first_line = java_lines_find(m->lines, n_lines, 0);
	return &m->code.head;
}

static struct runtime_code *decode_method(const struct hotspot_record *r, struct cursor *in)
{
	struct cursor texts[N_HOTSPOT_TEXTS];
	for (enum hotspot_text t = 0; t < N_HOTSPOT_TEXTS; t++) {
		const void *bytes = cursor_bytes(in, r->sizes[t]);
		if (cursor_failed(in))
			return NULL;
		texts[t] = cursor_make(bytes, r->sizes[t]);
	}
	if (!r->sizes[HOTSPOT_TEXT_CLASS] || !r->sizes[HOTSPOT_TEXT_NAME])
		return NULL;
	g_autofree char *class_name = java_names_decode(texts[HOTSPOT_TEXT_CLASS]);
	g_autofree char *method = java_names_decode(texts[HOTSPOT_TEXT_NAME]);
	g_autofree char *signature = java_names_decode(texts[HOTSPOT_TEXT_SIGNATURE]);
	g_autofree char *source = java_names_decode(texts[HOTSPOT_TEXT_FILE]);
	g_autofree char *name = java_names_method(class_name, method);
	g_autofree char *file = java_names_path(class_name, source);
	g_autofree char *detail = java_names_parameters(signature);
	g_autoptr(GArray) lines = java_lines_decode(texts[HOTSPOT_TEXT_LINES], r->number_bias);
	return new_method(name, file, detail, lines);
}

static struct runtime_code *decode_stub(struct cursor *in)
{
	const char *text = cursor_bytes(in, HOTSPOT_MAX_STUB_BYTES);
	if (!text)
		return NULL;
	g_autofree char *name =
		java_names_decode(cursor_make(text, strnlen(text, HOTSPOT_MAX_STUB_BYTES)));
	return new_method(java_names_stub(name), "[stub]", "", NULL);
}

static uint32_t line_at(const struct java_method *m, uint64_t place)
{
	uint32_t index = place & HOTSPOT_PLACE_INDEX;
	return index ? java_lines_find(m->lines, m->code.n_items, index - 1)
		     : m->function.first_line;
}

static struct runtime_code *decode_chain(const struct hotspot_record *r, struct cursor *in,
					 const struct code_catalog *catalog)
{
	if (!r->n_scopes || r->n_scopes > HOTSPOT_MAX_INLINED ||
	    cursor_left(in) < r->n_scopes * sizeof(struct hotspot_scope))
		return NULL;
	size_t bytes = sizeof(struct java_chain) + r->n_scopes * sizeof(struct java_scope);
	struct java_chain *chain = g_rc_box_alloc0(bytes);
	chain->code = (struct java_code){{.bytes = bytes}, true, r->n_scopes};
	for (uint32_t i = 0; i < r->n_scopes; i++) {
		struct runtime_code *held =
			code_catalog_hold(catalog, &hotspot_runtime, cursor_u64(in));
		uint64_t place = cursor_u64(in);
		struct java_method *method = (struct java_method *)held;
		if (held && !((struct java_code *)held)->is_chain)
			chain->scopes[i] = (struct java_scope){method, line_at(method, place)};
		else
			runtime_code_unref(held);
	}
	return &chain->code.head;
}

struct runtime_code *java_code_decode(struct cursor *record, const struct code_catalog *catalog)
{
	struct hotspot_record r;
	const void *bytes = cursor_bytes(record, sizeof(r));
	if (!bytes)
		return NULL;
	memcpy(&r, bytes, sizeof(r));
	switch (r.kind) {
	case HOTSPOT_RECORD_METHOD:
		return decode_method(&r, record);
	case HOTSPOT_RECORD_INLINED:
		return decode_chain(&r, record, catalog);
	case HOTSPOT_RECORD_STUB:
		return decode_stub(record);
	default:
		return NULL;
	}
}

void java_code_clear(void *code)
{
	const struct java_code *head = code;
	for (uint32_t i = 0; head->is_chain && i < head->n_items; i++)
		runtime_code_unref(
			(struct runtime_code *)((struct java_chain *)code)->scopes[i].method);
}

static struct user_frame frame_of(const struct java_method *m, uint32_t line, uint8_t flags)
{
	return m ? (struct user_frame){NULL, m->code.head.id, &m->function, line, flags}
		 : (struct user_frame){0};
}

uint32_t java_code_expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
			  uint32_t room)
{
	uint8_t flags = place & HOTSPOT_PLACE_APPROXIMATE ? FRAME_LINE_APPROXIMATE : 0;
	if (!((const struct java_code *)code)->is_chain) {
		const struct java_method *m = (const struct java_method *)code;
		uint32_t line = line_at(m, (uint32_t)place);
		frames[0] = frame_of(m, line, line ? flags : 0);
		return 1;
	}
	const struct java_chain *chain = (const struct java_chain *)code;
	uint32_t n = MIN(chain->code.n_items, room);
	for (uint32_t i = 0; i < n; i++)
		frames[i] = frame_of(chain->scopes[i].method, chain->scopes[i].line,
				     flags | (i + 1 < chain->code.n_items ? FRAME_INLINED : 0));
	return n;
}
