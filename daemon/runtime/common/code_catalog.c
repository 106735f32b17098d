#include "runtime/common/code_catalog.h"

#include "base/clock.h"
#include "base/epoch_cache.h"

/* The memory that the allocator and the hash table add to each entry. */
#define ENTRY_OVERHEAD_BYTES 128

G_STATIC_ASSERT(RUNTIME_N_OWNERS == EPOCH_CACHE_N_OWNERS);

/* Exactly one of the two pointers is set. */
struct entry {
	struct runtime_code *code;
	struct runtime_stack *stack;
};

struct code_catalog {
	struct epoch_cache cache;
};

void runtime_code_unref(struct runtime_code *code)
{
	if (code)
		g_rc_box_release_full(code, code->runtime->clear_code);
}

static void stack_clear(gpointer data)
{
	struct runtime_stack *s = data;
	for (uint32_t i = 0; i < s->n_frames; i++)
		runtime_code_unref(s->frames[i].code);
}

void runtime_stack_ref(struct runtime_stack *s)
{
	if (s)
		g_rc_box_acquire(s);
}

void runtime_stack_unref(struct runtime_stack *s)
{
	if (s)
		g_rc_box_release_full(s, stack_clear);
}

size_t runtime_stack_claim_bytes(struct runtime_stack *s)
{
	size_t bytes = s ? s->unclaimed_bytes : 0;
	if (!bytes)
		return 0;
	s->unclaimed_bytes = 0;
	for (uint32_t i = 0; i < s->n_frames; i++) {
		struct runtime_code *code = s->frames[i].code;
		if (code && !code->is_claimed) {
			bytes += code->bytes;
			code->is_claimed = true;
		}
	}
	return bytes;
}

static void entry_free(gpointer entry)
{
	g_autofree struct entry *e = entry;
	runtime_code_unref(e->code);
	runtime_stack_unref(e->stack);
}

struct code_catalog *code_catalog_new(size_t budget_bytes, __u64 *epoch)
{
	struct code_catalog *c = g_new(struct code_catalog, 1);
	c->cache = (struct epoch_cache){
		.epoch = epoch,
		.free_entry = entry_free,
		.renew_bytes = budget_bytes / 4,
		.max_bytes = budget_bytes / 2,
		.stale_ns = 120 * NSEC_PER_SEC,
		.stale_bytes = 512 << 10,
	};
	epoch_cache_init(&c->cache);
	return c;
}

void code_catalog_free(struct code_catalog *c)
{
	if (c)
		epoch_cache_clear(&c->cache);
	g_free(c);
}

static unsigned owner_of(uint64_t id)
{
	return (id & RUNTIME_OWNER_MASK) >> RUNTIME_OWNER_SHIFT;
}

static void put(struct code_catalog *c, uint64_t id, struct entry entry, size_t bytes)
{
	epoch_cache_put(&c->cache, id, owner_of(id), g_memdup2(&entry, sizeof(entry)),
			ENTRY_OVERHEAD_BYTES + bytes);
}

static struct entry find(const struct code_catalog *c, uint64_t id)
{
	const struct entry *found = epoch_cache_find(&c->cache, id);
	return found ? *found : (struct entry){0};
}

static void add_code(struct code_catalog *c, struct cursor *in)
{
	struct cursor peek = *in;
	const struct runtime_code_record *head = cursor_bytes(&peek, sizeof(*head));
	const struct runtime *runtime = head ? runtime_by_number(head->runtime) : NULL;
	if (!runtime || !runtime->decode || !epoch_cache_has_room(&c->cache, owner_of(head->id)) ||
	    epoch_cache_is_current(&c->cache, head->id))
		return;
	struct runtime_code *code = runtime->decode(in, c);
	if (!code)
		return;
	code->runtime = runtime;
	code->id = head->id;
	put(c, head->id, (struct entry){.code = code}, code->bytes);
}

/* BPF sends a stack again for as long as the code of one of its frames could not be sent, so a
 * newer copy replaces an older one. */
static void add_stack(struct code_catalog *c, struct cursor *in)
{
	const struct runtime_stack_record *head = cursor_bytes(in, sizeof(*head));
	const struct runtime_frame *frames =
		head ? cursor_bytes(in, head->n_frames * sizeof(*frames)) : NULL;
	if (!frames || head->n_frames > RUNTIME_MAX_FRAMES ||
	    !epoch_cache_has_room(&c->cache, owner_of(head->id)))
		return;

	size_t size =
		sizeof(struct runtime_stack) + head->n_frames * sizeof(struct runtime_stack_frame);
	struct runtime_stack *s = g_rc_box_alloc(size);
	s->n_frames = head->n_frames;
	s->unclaimed_bytes = size;
	for (uint32_t i = 0; i < head->n_frames; i++) {
		struct runtime_code *code = find(c, frames[i].code).code;
		s->frames[i] = (struct runtime_stack_frame){code ? g_rc_box_acquire(code) : NULL,
							    frames[i].place, frames[i].flags};
	}
	put(c, head->id, (struct entry){.stack = s}, size);
}

void code_catalog_add(struct code_catalog *c, const void *record, size_t size)
{
	struct cursor in = cursor_make(record, size), peek = in;
	(cursor_u32(&peek) == RECORD_RUNTIME_CODE ? add_code : add_stack)(c, &in);
}

struct runtime_sample code_catalog_find_stack(const struct code_catalog *c,
					      const struct runtime_ref *ref)
{
	struct runtime_sample sample = {.place = ref->place, .end = ref->end};
	if (ref->stack && !(sample.stack = find(c, ref->stack).stack))
		sample.end = RUNTIME_NOT_WALKED;
	return sample;
}

const struct runtime_code *code_catalog_find_code(const struct code_catalog *c, uint64_t id)
{
	return find(c, id).code;
}

struct runtime_code *code_catalog_hold(const struct code_catalog *c, const struct runtime *runtime,
				       uint64_t id)
{
	struct runtime_code *code = find(c, id).code;
	return code && code->runtime == runtime ? g_rc_box_acquire(code) : NULL;
}

void code_catalog_tidy(struct code_catalog *c, uint64_t drained_ns)
{
	epoch_cache_tidy(&c->cache, drained_ns);
}
