#include "query/model/line_origins.h"

#include <inttypes.h>

#include "query/model/line_roots.h"
#include "store/symbols/symbols_checksums.h"

#define NS_PER_MS 1000000
/* A private addition to enum owner_flag: the program's start was not recorded, so started_ms is
 * only an upper bound. */
#define OWNER_START_UNKNOWN (UINT64_C(1) << 63)

struct line_key {
	const char *file; /* Equal strings of a profile have one address. */
	uint64_t line;
};

/* What the programs that named something have in common. */
struct whose {
	struct slot_owner owner;
	uint64_t tree; /* See line_roots.h. */
};

struct origin {
	struct whose whose;
	uint64_t checksum; /* Of the source file, or 0 if it is unknown. */
	/* The latest mtime that the file may have, judged by the code that has no checksum.
	 * INT64_MAX if all the code has one. */
	int64_t modified_by_ns;
	bool is_rough; /* The code may be older than modified_by_ns. */
};

struct line_origins {
	struct intern owners; /* struct whose */
	GArray *of_stacks;    /* uint32_t for each stack: its owner's index plus one, or 0. */
	struct intern lines;  /* struct line_key, for each of the origins. */
	GArray *origins;
	struct line_roots *roots;
};

bool line_origins_are_wanted(const struct request *request)
{
	static const char *const views[] = {"lines", "functions", "callers", "hotpath", NULL};
	return request_is_text(request) && !request->has_baseline &&
	       g_strv_contains(views, request->view);
}

struct line_origins *line_origins_new(void)
{
	struct line_origins *o = g_new(struct line_origins, 1);
	*o = (struct line_origins){
		.owners = INTERN_INIT(struct whose),
		.roots = line_roots_new(),
		.of_stacks = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.lines = INTERN_INIT(struct line_key),
		.origins = g_array_new(FALSE, FALSE, sizeof(struct origin)),
	};
	return o;
}

void line_origins_free(struct line_origins *o)
{
	if (!o)
		return;
	intern_clear(&o->owners);
	intern_clear(&o->lines);
	g_array_unref(o->of_stacks);
	g_array_unref(o->origins);
	line_roots_free(o->roots);
	g_free(o);
}

static const struct whose *owner_at(const struct line_origins *o, uint32_t number)
{
	return (const struct whose *)o->owners.items + number - 1;
}

static void combine(struct whose *a, const struct whose *b)
{
	slot_owner_combine(&a->owner, &b->owner);
	if (a->tree != b->tree)
		a->tree = LINE_ROOTS_SEVERAL;
}

/* Combines `owner` into the owner that *number refers to, which is an index plus one, or 0. */
static void add_owner(struct line_origins *o, uint32_t *number, struct whose owner)
{
	if (*number) {
		combine(&owner, owner_at(o, *number));
		if (memcmp(&owner, owner_at(o, *number), sizeof(owner)) == 0)
			return;
	}
	*number = 1 + intern_add(&o->owners, &owner);
}

void line_origins_add(struct line_origins *o, uint32_t stack, const struct source *source,
		      const struct slot_tables *t, const struct slot_sample *sample,
		      const struct slot_summary *slot)
{
	struct slot_owner owner = *slot_owner_of(t, sample->thread);
	if (!owner.machine)
		owner = (struct slot_owner){.started_ms = slot_summary_end_ns(slot) / NS_PER_MS,
					    .uid = RIGHTS_NO_ID,
					    .gid = RIGHTS_NO_ID,
					    .flags = OWNER_START_UNKNOWN};
	/* Whoever can write the history can make it name any user. So unless only root can, an
	 * owner gets no more rights than the writer has. */
	uid_t writer = source_writer(source);
	if (writer != 0) {
		owner.uid = owner.uid == 0 || owner.uid == writer ? writer : RIGHTS_NO_ID;
		owner.gid = RIGHTS_NO_ID;
	}
	/* It could also name a process of another user's container, so it gets no way into any. */
	int64_t seen_ns = (int64_t)((uint64_t)slot->start_wall_ns + sample->time_ns);
	uint64_t tree = writer == 0 ? line_roots_add(o->roots, t, sample->thread, seen_ns)
				    : LINE_ROOTS_NONE;
	if (stack >= o->of_stacks->len)
		g_array_set_size(o->of_stacks, stack + 1);
	add_owner(o, &g_array_index(o->of_stacks, uint32_t, stack), (struct whose){owner, tree});
}

static int64_t started_ns(const struct slot_owner *owner)
{
	return CLAMP(owner->started_ms, 1, INT64_MAX / NS_PER_MS) * NS_PER_MS;
}

static void add_frame(struct line_origins *o, const struct profile *p, const struct frame *frame,
		      const struct whose *whose)
{
	const struct slot_owner *owner = &whose->owner;
	uint32_t index = intern_add(&o->lines, &(struct line_key){frame->file, frame->line});
	if (index == o->origins->len)
		g_array_append_vals(o->origins,
				    &(struct origin){*whose, .modified_by_ns = INT64_MAX}, 1);
	struct origin *origin = &g_array_index(o->origins, struct origin, index);
	combine(&origin->whose, whose);

	if (frame->checksum) {
		bool differs = origin->checksum && origin->checksum != frame->checksum;
		origin->checksum = differs ? SYMBOLS_CHECKSUM_MIXED : frame->checksum;
		return;
	}
	bool is_native = frame->object != PROFILE_NONE;
	int64_t built_ns = is_native ? profile_object(p, frame->object)->built_ns : 0;
	origin->modified_by_ns = MIN(origin->modified_by_ns, built_ns ?: started_ns(owner));
	origin->is_rough |= is_native ? !built_ns : (owner->flags & OWNER_START_UNKNOWN) != 0;
}

void line_origins_finish(struct line_origins *o, const struct profile *p)
{
	uint32_t *of_stacks = (uint32_t *)g_array_set_size(o->of_stacks, p->stacks->len)->data;
	g_autofree uint32_t *of_frames = g_new0(uint32_t, p->frames->len);
	for (uint32_t i = p->stacks->len - 1; i > 0; i--) {
		if (!of_stacks[i])
			continue;
		const struct stack *stack = profile_stack(p, i);
		struct whose owner = *owner_at(o, of_stacks[i]);
		add_owner(o, &of_stacks[stack->parent], owner);
		add_owner(o, &of_frames[stack->frame], owner);
	}
	for (guint i = 0; i < p->frames->len; i++)
		if (of_frames[i] && profile_frame(p, i)->line)
			add_frame(o, p, profile_frame(p, i), owner_at(o, of_frames[i]));
}

static const struct origin *find_origin(struct line_origins *o, const char *file, uint32_t line)
{
	uint32_t index = o ? intern_add(&o->lines, &(struct line_key){file, line}) : 0;
	return o && index < o->origins->len ? &g_array_index(o->origins, struct origin, index)
					    : NULL;
}

static void set_integer(json_t *cell, const char *key, int64_t value, bool is_known)
{
	if (is_known)
		json_object_set_new(cell, key, json_integer(value));
}

static void set_flag(json_t *cell, const char *key, bool value)
{
	if (value)
		json_object_set_new(cell, key, json_true());
}

json_t *line_origins_cell(const struct profile *p, const char *file, uint32_t line)
{
	json_t *cell = json_pack("{ss sI}", "file", file, "line", (json_int_t)line);
	const struct origin *origin = find_origin(p->line_origins, file, line);
	if (!origin && p->fleet_scope) {
		set_flag(cell, "elsewhere", true);
		return cell;
	}
	if (!origin) { /* Pruning removed the line's frames, so its owners are unknown. */
		json_object_del(cell, "file");
		return cell;
	}
	const struct slot_owner *owner = &origin->whose.owner;
	set_integer(cell, "machine", (int64_t)owner->machine, owner->machine);
	set_integer(cell, "uid", owner->uid, owner->uid != RIGHTS_NO_ID);
	set_integer(cell, "gid", owner->gid, owner->gid != RIGHTS_NO_ID);
	if (origin->checksum)
		json_object_set_new(cell, "md5", json_sprintf("%016" PRIx64, origin->checksum));
	bool has_times = origin->modified_by_ns != INT64_MAX;
	set_integer(cell, "modified_by_ns", origin->modified_by_ns, has_times);
	set_integer(cell, "started_ns", started_ns(owner), has_times);
	set_flag(cell, "rough", origin->is_rough);
	set_flag(cell, "elsewhere", owner->flags & OWNER_ELSEWHERE);
	if (origin->whose.tree != LINE_ROOTS_NONE && owner->home)
		json_object_set_new(
			cell, "root",
			line_roots_describe(p->line_origins->roots, origin->whose.tree, owner));
	return cell;
}
