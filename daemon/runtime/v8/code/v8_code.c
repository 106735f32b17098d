/* A record's tables are decoded once, into sorted points, so that a frame costs a binary search.
 * Files and lines are looked up only when a frame is expanded, since the script is read later than
 * its functions arrive. */
#include "runtime/v8/code/v8_code.h"

#include "runtime/common/code_catalog.h"
#include "runtime/v8/code/v8_optimized.h"
#include "track/user_stack.h"

/* What the allocator adds to a piece and its arrays. */
#define OVERHEAD_BYTES 80

extern const struct language v8_language;

struct function {
	struct v8_piece piece;
	char *name;
	int32_t start;
	struct v8_source *script; /* NULL for a builtin or a function of the embedder. */
	bool has_lost_script;
	struct v8_points points; /* Of its bytecode. */
	struct runtime_function shown;
	/* The last position that was looked up, and its line or 0. A caller's is mostly the same.
	 */
	int32_t position;
	uint32_t line;
};

struct compiled {
	struct v8_piece piece;
	struct v8_optimized places; /* Baseline code has only the ranges. */
	uint32_t n_functions;
	struct function *functions[]; /* One that did not reach the catalog is NULL. */
};

struct holder {
	v8_hold_fn *hold;
	const struct code_catalog *catalog;
	const struct runtime *runtime;
};

static void *hold_piece(const struct holder *h, uint64_t id, enum v8_record_kind kind)
{
	struct runtime_code *code = h->hold(h->catalog, h->runtime, id);
	if (code && ((struct v8_piece *)code)->kind == kind)
		return code;
	runtime_code_unref(code);
	return NULL;
}

static struct v8_piece *decode_function(const struct v8_format *format,
					const struct v8_code_record *r, const struct cursor *parts,
					const struct holder *holder)
{
	struct function *f = g_rc_box_new(struct function);
	*f = (struct function){
		.name = v8_piece_text(parts[V8_PART_NAME]),
		.start = r->function.start,
		.script = hold_piece(holder, r->function.script, V8_RECORD_SCRIPT),
		.points = v8_positions_decode(format, parts[V8_PART_POSITIONS],
					      r->sizes[V8_PART_POSITIONS] == V8_MAX_PART_BYTES),
	};
	f->has_lost_script = r->function.script && !f->script;
	f->piece.head.bytes =
		sizeof(*f) + 2 * strlen(f->name) + f->points.n * sizeof(*f->points.at);
	return &f->piece;
}

static struct v8_piece *decode_compiled(const struct v8_format *format,
					const struct v8_code_record *r, const struct cursor *parts,
					const struct holder *holder)
{
	struct cursor ids = parts[V8_PART_FUNCTIONS];
	size_t n = cursor_left(&ids) / sizeof(uint64_t);
	if (!n || n > V8_MAX_FUNCTIONS)
		return NULL;
	size_t size = sizeof(struct compiled) + n * sizeof(struct function *);
	struct compiled *c = g_rc_box_alloc0(size);
	struct v8_points points[V8_MAX_FUNCTIONS];
	for (c->n_functions = 0; c->n_functions < n; c->n_functions++) {
		struct function *f = hold_piece(holder, cursor_u64(&ids), V8_RECORD_FUNCTION);
		c->functions[c->n_functions] = f;
		points[c->n_functions] = f ? f->points : (struct v8_points){0};
	}
	if (r->kind == V8_RECORD_BASELINE)
		c->places.ranges = v8_positions_of_baseline(format, parts[V8_PART_POSITIONS],
							    parts[V8_PART_BYTECODES], points[0]);
	else
		c->places = v8_optimized_decode(format, r, parts, points, n);
	c->piece.head.bytes = size + v8_optimized_bytes(&c->places);
	return &c->piece;
}

struct runtime_code *v8_code_decode(struct cursor *record, const struct code_catalog *catalog,
				    v8_hold_fn *hold)
{
	const struct v8_code_record *r = cursor_bytes(record, sizeof(*r));
	const struct v8_format *format = r ? v8_format_find(r->version) : NULL;
	if (!format || r->kind < V8_RECORD_FUNCTION || r->kind > V8_RECORD_TURBOFAN)
		return NULL;
	struct cursor parts[V8_N_PARTS];
	for (int i = 0; i < V8_N_PARTS; i++) {
		const void *bytes = cursor_bytes(record, r->sizes[i]);
		if (cursor_failed(record) || r->sizes[i] > V8_MAX_PART_BYTES)
			return NULL;
		parts[i] = cursor_make(bytes, r->sizes[i]);
	}
	struct holder holder = {hold, catalog, runtime_by_number(r->head.runtime)};
	struct v8_piece *piece = r->kind == V8_RECORD_FUNCTION
					 ? decode_function(format, r, parts, &holder)
					 : decode_compiled(format, r, parts, &holder);
	if (!piece)
		return NULL;
	piece->kind = r->kind;
	piece->head.bytes += OVERHEAD_BYTES;
	return &piece->head;
}

void v8_code_clear(void *code)
{
	if (((struct v8_piece *)code)->kind == V8_RECORD_FUNCTION) {
		struct function *f = code;
		runtime_code_unref((struct runtime_code *)f->script);
		g_free(f->name);
		g_free(f->points.at);
		return;
	}
	struct compiled *c = code;
	for (uint32_t i = 0; i < c->n_functions; i++)
		runtime_code_unref((struct runtime_code *)c->functions[i]);
	v8_optimized_clear(&c->places);
}

/* Returns an unread frame if `f` is NULL. Where the position is unknown, the function's first line
 * stands in for it. */
static struct user_frame frame_of(struct function *f, int32_t position, uint8_t flags)
{
	if (!f || f->has_lost_script)
		return (struct user_frame){0};
	if (!f->line || f->position != position) {
		f->shown = (struct runtime_function){&v8_language,
						     *f->name ? f->name : "(anonymous)", ""};
		f->position = position;
		f->line =
			f->script ? f->script->locate(f->script, f->start, position, &f->shown) : 0;
	}
	uint32_t line = f->line;
	if (!line && (line = f->shown.first_line))
		flags |= FRAME_LINE_APPROXIMATE;
	/* The file and first line may change once the script has been read, and the top level of a
	 * bundle is in many files. */
	uint64_t origin = (uintptr_t)f->shown.file << 16 ^ f->shown.first_line;
	return (struct user_frame){.address = f->piece.head.id + origin,
				   .function = &f->shown,
				   .line = line,
				   .flags = line ? flags : flags & ~FRAME_LINE_APPROXIMATE};
}

static int32_t position_at(struct v8_points points, uint32_t offset)
{
	const struct v8_point *point =
		offset == V8_PLACE_NOWHERE ? NULL : v8_points_find(points, offset);
	return point ? point->position : V8_NO_POSITION;
}

static uint32_t expand_optimized(const struct compiled *c, uint32_t place,
				 struct user_frame *frames, uint32_t room)
{
	bool is_nearby = place & V8_PLACE_IS_NEARBY;
	struct v8_point at = v8_optimized_find(&c->places, place, &is_nearby);
	uint8_t flags = is_nearby ? FRAME_LINE_APPROXIMATE : 0;
	uint32_t n = 0;
	for (; at.site && n < room; n++) {
		struct v8_site site = at.site == V8_UNKNOWN_SITE
					      ? (struct v8_site){UINT32_MAX, V8_NO_POSITION}
					      : c->places.sites[at.site - 1];
		frames[n] = frame_of(site.function < c->n_functions ? c->functions[site.function]
								    : NULL,
				     at.position, flags | FRAME_INLINED);
		at = (struct v8_point){0, site.position, site.site};
	}
	if (n < room)
		frames[n++] = frame_of(c->functions[0], at.position, flags);
	return n;
}

uint32_t v8_code_expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
			uint32_t room)
{
	const struct compiled *c = (const struct compiled *)code;
	uint32_t offset = place & V8_PLACE_OFFSET;
	uint8_t flags = place & V8_PLACE_IS_NEARBY ? FRAME_LINE_APPROXIMATE : 0;
	if (c->piece.kind == V8_RECORD_FUNCTION) {
		struct function *f = (struct function *)code;
		frames[0] = frame_of(f, position_at(f->points, offset), flags);
	} else if (c->piece.kind == V8_RECORD_BASELINE) {
		offset -= offset && !(place & V8_PLACE_IS_LEAF);
		frames[0] = frame_of(c->functions[0], position_at(c->places.ranges, offset), flags);
	} else {
		return expand_optimized(c, place, frames, room);
	}
	return 1;
}

bool v8_code_any_script(const struct runtime_code *code,
			bool (*test)(const struct v8_source *script, void *data), void *data)
{
	const struct compiled *c = (const struct compiled *)code;
	if (c->piece.kind == V8_RECORD_FUNCTION) {
		const struct function *f = (const struct function *)code;
		return f->script && test(f->script, data);
	}
	for (uint32_t i = 0; i < c->n_functions; i++) {
		const struct function *f = c->functions[i];
		if (f && f->script && test(f->script, data))
			return true;
	}
	return false;
}
