#include "runtime/common/named_code.h"

#include "bpf/runtime/named_records.h"
#include "track/user_stack.h"

/* What the allocator adds to the code and its two strings. */
#define OVERHEAD_BYTES 64

struct named_code {
	struct runtime_code head;
	struct runtime_function function;
};

struct runtime_code *named_code_decode(struct cursor *record, const struct language *language,
				       named_spell_fn *spell)
{
	struct named_record r;
	const void *head = cursor_bytes(record, sizeof(r));
	if (!head)
		return NULL;
	memcpy(&r, head, sizeof(r));
	const char *texts[N_NAMED_TEXTS];
	for (enum named_text t = 0; t < N_NAMED_TEXTS; t++)
		texts[t] = cursor_bytes(record, r.sizes[t]);
	if (cursor_failed(record))
		return NULL;

	struct named_parts parts = {g_strndup(texts[NAMED_OWNER], r.sizes[NAMED_OWNER]),
				    g_strndup(texts[NAMED_NAME], r.sizes[NAMED_NAME]),
				    g_strndup(texts[NAMED_FILE], r.sizes[NAMED_FILE]), r.kind};
	g_autofree char *name = spell(&parts);
	g_free(parts.owner);
	g_free(parts.name);
	struct named_code *code = g_rc_box_new(struct named_code);
	*code = (struct named_code){
		.function = {language, g_utf8_make_valid(name, -1), parts.file, r.first_line}};
	code->head.bytes =
		sizeof(*code) + OVERHEAD_BYTES + strlen(code->function.name) + r.sizes[NAMED_FILE];
	return &code->head;
}

void named_code_clear(void *code)
{
	struct named_code *c = code;
	g_free((char *)c->function.name);
	g_free((char *)c->function.file);
}

uint32_t named_code_expand(const struct runtime_code *code, int32_t place,
			   struct user_frame *frames, uint32_t room)
{
	const struct runtime_function *function = &((const struct named_code *)code)->function;
	/* A function with no name is shown and counted as unread. */
	frames[0] = (struct user_frame){.address = code->id,
					.function = *function->name ? function : NULL,
					.line = MAX(place, 0)};
	return 1;
}
