#include "runtime/common/code_catalog.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "bpf/shared/records.h"
#include "runtime/python/python_lines.h"

/* The code of processes that are long gone would otherwise fill the whole budget in time. */
#define STALE_AFTER_NS (120 * NSEC_PER_SEC)
#define STALE_BYTES (512 << 10)
/* A program that read the old epoch has long finished after this time. */
#define IN_FLIGHT_NS (500 * NSEC_PER_MSEC)
#define ENTRY_OVERHEAD_BYTES 96

struct epoch {
	GHashTable *codes, *stacks;
	size_t bytes, bytes_by_owner[PYTHON_N_OWNERS];
};

struct python_catalog {
	struct epoch current, retired;
	uint64_t retired_ns;
	size_t budget_bytes;
};

G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));
#define KEY(id) GSIZE_TO_POINTER(id)

static void code_clear(gpointer data)
{
	struct python_code *code = data;
	g_free(code->name);
	g_free(code->file);
	g_array_unref(code->lines);
}

static void code_unref(gpointer code)
{
	if (code)
		g_rc_box_release_full(code, code_clear);
}

static void stack_clear(gpointer data)
{
	struct python_stack *s = data;
	for (uint32_t i = 0; i < s->n_frames; i++)
		code_unref(s->frames[i].code);
}

void python_stack_ref(struct python_stack *s)
{
	if (s)
		g_rc_box_acquire(s);
}

void python_stack_unref(struct python_stack *s)
{
	if (s)
		g_rc_box_release_full(s, stack_clear);
}

size_t python_stack_claim_bytes(struct python_stack *s)
{
	size_t bytes = s ? s->unclaimed_bytes : 0;
	if (!bytes)
		return 0;
	s->unclaimed_bytes = 0;
	for (uint32_t i = 0; i < s->n_frames; i++) {
		struct python_code *code = s->frames[i].code;
		if (code) {
			bytes += code->unclaimed_bytes;
			code->unclaimed_bytes = 0;
		}
	}
	return bytes;
}

static struct epoch epoch_make(void)
{
	return (struct epoch){
		.codes = g_hash_table_new_full(NULL, NULL, NULL, code_unref),
		.stacks =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)python_stack_unref),
	};
}

static void epoch_clear(struct epoch *e)
{
	g_clear_pointer(&e->stacks, g_hash_table_unref);
	g_clear_pointer(&e->codes, g_hash_table_unref);
}

struct python_catalog *python_catalog_new(size_t budget_bytes)
{
	struct python_catalog *c = g_new(struct python_catalog, 1);
	*c = (struct python_catalog){.current = epoch_make(), .budget_bytes = budget_bytes};
	return c;
}

void python_catalog_free(struct python_catalog *c)
{
	if (!c)
		return;
	epoch_clear(&c->current);
	epoch_clear(&c->retired);
	g_free(c);
}

static gpointer look_up(GHashTable *current, GHashTable *retired, uint64_t id)
{
	gpointer found = g_hash_table_lookup(current, KEY(id));
	return found || !retired ? found : g_hash_table_lookup(retired, KEY(id));
}

/* NULL unless it is a string. Python holds a byte of a path that is not UTF-8 as a surrogate. */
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

static size_t owner_of(uint64_t id)
{
	return (id & PYTHON_OWNER_MASK) >> PYTHON_OWNER_SHIFT;
}

/* What comes faster than epochs can change is left out, and its samples are marked. A process can
 * take three quarters of the room that the others leave. */
static bool has_room(const struct python_catalog *c, uint64_t id)
{
	size_t max_bytes = c->budget_bytes / 2;
	return c->current.bytes < max_bytes &&
	       c->current.bytes_by_owner[owner_of(id)] < 3 * (max_bytes - c->current.bytes);
}

static void charge(struct python_catalog *c, uint64_t id, size_t bytes)
{
	c->current.bytes += bytes;
	c->current.bytes_by_owner[owner_of(id)] += bytes;
}

static void add_code(struct python_catalog *c, struct cursor *in)
{
	const struct python_code_record *r = cursor_bytes(in, sizeof(*r));
	const void *texts[N_PYTHON_TEXTS];
	for (int i = 0; r && i < N_PYTHON_TEXTS; i++)
		texts[i] = cursor_bytes(in, r->sizes[i]);
	if (!r || cursor_failed(in) || !has_room(c, r->id) ||
	    g_hash_table_contains(c->current.codes, KEY(r->id)))
		return;
	g_autofree char *name =
		decode_string(texts[PYTHON_NAME], r->sizes[PYTHON_NAME], r->widths[PYTHON_NAME]);
	g_autofree char *file =
		decode_string(texts[PYTHON_FILE], r->sizes[PYTHON_FILE], r->widths[PYTHON_FILE]);
	if (!name || !file)
		return;

	bool has_lines = r->widths[PYTHON_LINES];
	size_t lines_size = has_lines ? r->sizes[PYTHON_LINES] : 0;
	struct python_code *code = g_rc_box_new(struct python_code);
	*code = (struct python_code){
		.id = r->id,
		.name = g_steal_pointer(&name),
		.file = g_steal_pointer(&file),
		.first_line = MAX(r->first_line, 0),
		.first_traceable = r->first_traceable,
		.lines = python_lines_decode(r->line_format, r->first_line, texts[PYTHON_LINES],
					     lines_size,
					     !has_lines || lines_size == PYTHON_MAX_LINES_BYTES),
	};
	g_hash_table_insert(c->current.codes, KEY(r->id), code);
	/* The strings and the array have each been rounded up, at most to twice their size. */
	code->unclaimed_bytes =
		2 * (ENTRY_OVERHEAD_BYTES + strlen(code->name) + strlen(code->file) +
		     code->lines->len * sizeof(struct python_run));
	charge(c, r->id, code->unclaimed_bytes);
}

/* A stack comes again while one of its code objects is lacking, so the newest is kept. */
static void add_stack(struct python_catalog *c, struct cursor *in)
{
	const struct python_stack_record *r = cursor_bytes(in, sizeof(*r));
	const struct python_frame *frames =
		r ? cursor_bytes(in, r->n_frames * sizeof(*frames)) : NULL;
	if (!frames || r->n_frames > PYTHON_MAX_FRAMES || !has_room(c, r->id))
		return;
	size_t size = sizeof(struct python_stack) + r->n_frames * sizeof(struct python_call);
	struct python_stack *s = g_rc_box_alloc(size);
	s->n_frames = r->n_frames;
	s->unclaimed_bytes = size;
	for (uint32_t i = 0; i < r->n_frames; i++) {
		struct python_code *code =
			look_up(c->current.codes, c->retired.codes, frames[i].code);
		s->frames[i] = (struct python_call){code ? g_rc_box_acquire(code) : NULL,
						    frames[i].instruction, frames[i].flags};
	}
	if (g_hash_table_insert(c->current.stacks, KEY(r->id), s))
		charge(c, r->id, ENTRY_OVERHEAD_BYTES + size);
}

void python_catalog_add(struct python_catalog *c, const void *record, size_t size)
{
	struct cursor in = cursor_make(record, size), peek = in;
	(cursor_u32(&peek) == RECORD_PYTHON_CODE ? add_code : add_stack)(c, &in);
}

struct python_sample python_catalog_find(const struct python_catalog *c,
					 const struct python_ref *ref)
{
	struct python_sample sample = {.instruction = ref->instruction, .end = ref->end};
	if (ref->stack)
		sample.stack = look_up(c->current.stacks, c->retired.stacks, ref->stack);
	if (ref->stack && !sample.stack)
		sample.end = PYTHON_NOT_WALKED;
	return sample;
}

bool python_catalog_tidy(struct python_catalog *c, uint64_t now_ns)
{
	if (c->retired.codes && now_ns > c->retired_ns + IN_FLIGHT_NS)
		epoch_clear(&c->retired);
	bool is_stale = c->current.bytes > STALE_BYTES && now_ns > c->retired_ns + STALE_AFTER_NS;
	if (c->retired.codes || (!is_stale && c->current.bytes <= c->budget_bytes / 4))
		return false;
	c->retired = c->current;
	c->retired_ns = now_ns;
	c->current = epoch_make();
	return true;
}
