#include "query/read/copies.h"

#include "query/read/scan.h"
#include "query/reply/wording.h"

/* What identifies a slot across sources. The host's name, the number and the time are not enough:
 * two hosts may have the same name, and their slots start on the same seconds. The nanosecond
 * counters tell such slots apart. Saving with a filter does not change them, and saving some
 * services changes only the target's own times, which are left out for that reason. The date is
 * left out, because it may have been corrected in only one copy. */
struct identity {
	const char *host, *target; /* Equal strings have one address. */
	uint64_t number, duration_ns, active_ns, period_ns;
	uint64_t self_cpu_ns, self_rss_bytes;
};

struct copy {
	const struct source *source;
	uint64_t number;
};

/* From worse to better. */
enum quality {
	COPY_DAMAGED,
	COPY_FILTERED,
	COPY_WHOLE,
};

struct candidate {
	const struct source *source;
	uint64_t n_samples;
	uint64_t digest; /* A hash of its samples. */
	enum quality quality;
};

struct copies {
	GHashTable *spare; /* struct copy */
};

struct finder {
	struct copies *copies;
	struct intern identities;
	GArray *n_copies;       /* uint8_t, for each identity: 1, or 2 for more. */
	GArray *best;           /* struct candidate: each identity's best copy so far. */
	struct intern contents; /* uint64_t[2]: an identity, and the digest of a whole copy. */
	uint64_t n_rivals;
	/* A source whose filtered copy lost to another filtered copy. */
	const struct source *rival;
};

static guint hash_copy(const void *copy)
{
	const struct copy *c = copy;
	return g_direct_hash(c->source) ^ (guint)c->number;
}

static gboolean copies_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct copy)) == 0;
}

static uint32_t identify(struct finder *f, const struct source *source, const struct pack *pack,
			 size_t index)
{
	const struct slot_summary *s = pack_summary(pack, index);
	struct identity identity = {g_intern_string(pack_label(pack)->host),
				    g_intern_string(source_target(source)),
				    s->number,
				    s->duration_ns,
				    s->active_ns,
				    s->period_ns,
				    s->self_cpu_ns,
				    s->self_rss_bytes};
	uint32_t at = intern_add(&f->identities, &identity);
	g_array_set_size(f->n_copies, f->identities.n_items);
	g_array_set_size(f->best, f->identities.n_items);
	return at;
}

static int count_copies(void *finder, const struct source *source, struct pack *pack, size_t first,
			size_t end)
{
	struct finder *f = finder;
	for (size_t i = first; i < end; i++) {
		uint32_t at = identify(f, source, pack, i);
		g_array_index(f->n_copies, uint8_t, at) +=
			g_array_index(f->n_copies, uint8_t, at) < 2;
	}
	return 0;
}

/* Hashes a slot's samples. Table indexes differ from file to file, so this hashes the values that
 * they refer to. The order of the samples differs between versions of the format, so it does not
 * count. */
static uint64_t digest_samples(const struct slot_tables *tables, const struct slot *slot)
{
	uint64_t digest = 0;
	for (guint i = 0; i < slot->samples->len; i++) {
		const struct slot_sample *s = &g_array_index(slot->samples, struct slot_sample, i);
		const struct slot_frame *leaf =
			s->node ? slot_frame(tables, slot_node(tables, s->node)->frame)
				: &(struct slot_frame){0};
		uint64_t facts[] = {s->time_ns, s->weight_ns, slot_thread(tables, s->thread)->tid,
				    leaf->offset, g_str_hash(slot_string(tables, leaf->name))};
		uint64_t hash = 1;
		for (size_t k = 0; k < G_N_ELEMENTS(facts); k++)
			hash = (hash ^ hash >> 32 ^ facts[k]) * UINT64_C(0x9e3779b97f4a7c15);
		digest += hash ^ hash >> 32;
	}
	return digest;
}

static struct candidate judge(const struct source *source, struct pack *pack, size_t index)
{
	const struct slot_tables *tables;
	auto_free(slot) slot = NULL;
	if (pack_tables(pack, &tables) < 0 || pack_slot(pack, index, &slot) < 0)
		return (struct candidate){source, .quality = COPY_DAMAGED};
	struct candidate c = {source, slot->samples->len, digest_samples(tables, slot), COPY_WHOLE};
	for (guint i = 0; i < slot->notes->len; i++)
		if (g_str_equal(slot_string(tables, g_array_index(slot->notes, uint32_t, i)),
				COPIES_FILTERED_NOTE))
			c.quality = COPY_FILTERED;
	return c;
}

/* Compares a copy with the best one so far, and marks the worse of the two as spare. */
static void offer(struct finder *f, uint32_t identity, struct candidate c, uint64_t number)
{
	struct candidate *best = &g_array_index(f->best, struct candidate, identity);
	uint32_t n_before = f->contents.n_items;
	bool is_new = c.quality == COPY_WHOLE &&
		      intern_add(&f->contents, (uint64_t[]){identity, c.digest}) == n_before;
	/* Whole copies with different samples are different slots after all, and both count. */
	if (is_new && best->quality == COPY_WHOLE)
		return;
	if (!best->source) {
		*best = c;
		return;
	}
	struct candidate loser = c;
	if (c.quality != best->quality
		    ? c.quality > best->quality
		    : c.quality == COPY_FILTERED && c.n_samples > best->n_samples) {
		loser = *best;
		*best = c;
	}
	if (best->quality == COPY_FILTERED && loser.n_samples && loser.digest != best->digest) {
		f->n_rivals++;
		f->rival = loser.source;
	}
	g_hash_table_add(f->copies->spare,
			 g_memdup2(&(struct copy){loser.source, number}, sizeof(struct copy)));
}

static int choose_copies(void *finder, const struct source *source, struct pack *pack, size_t first,
			 size_t end)
{
	struct finder *f = finder;
	for (size_t i = first; i < end; i++) {
		uint32_t at = identify(f, source, pack, i);
		if (g_array_index(f->n_copies, uint8_t, at) > 1)
			offer(f, at, judge(source, pack, i), pack_summary(pack, i)->number);
	}
	return 0;
}

static bool share_a_target(GPtrArray *sources)
{
	g_autoptr(GHashTable) targets = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < sources->len; i++)
		if (!g_hash_table_add(targets, (char *)source_target(sources->pdata[i])))
			return true;
	return false;
}

int copies_find(GPtrArray *sources, const struct range *range, struct reply *reply,
		struct copies **ret)
{
	auto_free(copies) c = g_new(struct copies, 1);
	c->spare = g_hash_table_new_full(hash_copy, copies_equal, g_free, NULL);
	g_autoptr(GArray) n_copies = g_array_new(FALSE, TRUE, sizeof(uint8_t));
	g_autoptr(GArray) best = g_array_new(FALSE, TRUE, sizeof(struct candidate));
	struct finder f = {c, INTERN_INIT(struct identity), n_copies, best,
			   INTERN_INIT(uint64_t[2])};
	int r = share_a_target(sources) ? scan_range(sources, range, reply,
						     &(struct scan_visitor){count_copies, &f})
					: 0;
	if (r == 0 && n_copies->len && memchr(n_copies->data, 2, n_copies->len))
		r = scan_range(sources, range, reply, &(struct scan_visitor){choose_copies, &f});
	intern_clear(&f.identities);
	intern_clear(&f.contents);
	if (r < 0)
		return r;
	if (f.rival)
		reply_warning(
			reply,
			"Several sources hold %s, each saved with filters. Only the fullest copy "
			"counts, so samples that only %s has are left out. Read it by itself.",
			wording_count(f.n_rivals, "slot").text, source_name(f.rival));
	*ret = g_steal_pointer(&c);
	return 0;
}

void copies_free(struct copies *c)
{
	if (!c)
		return;
	g_hash_table_unref(c->spare);
	g_free(c);
}

bool copies_is_spare(const struct copies *c, const struct source *source, uint64_t number)
{
	return g_hash_table_contains(c->spare, &(struct copy){source, number});
}
