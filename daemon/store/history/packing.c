/* Decides which slot files are combined into packs. A pack holds consecutive slots of one host, and
 * its name says which. Retention removes whole packs, so packs are kept small relative to the
 * retention limits.
 *
 * A slot that is due for packing waits for later slots to join it, for at most half of pack_after.
 * If pack_after is short, so are the packs. Each new pack is then merged with the one before it,
 * unless that one has more slots. Sizes double as in a binary counter, so a slot is rewritten only
 * a few times. Growing one pack slot by slot would rewrite it hundreds of times. */
#include "base/log.h"
#include "store/folder/folder.h"
#include "store/history/history_state.h"
#include "store/pack/pack_builder.h"

#define MAX_SPAN_NS (300 * NSEC_PER_SEC)
#define MAX_SLOTS 1024
#define MAX_MEMORY_BYTES (4 << 20)
/* These two limits rule out most merges that would take more than that, before any slot is decoded.
 */
#define MAX_MERGED_BYTES (128 << 10)
#define MAX_MERGED_SAMPLES 100000
#define PACKS_PER_LIMIT 8

struct packer {
	struct history_target *target;
	int dir_fd;
	int64_t now_ns;
	uint64_t pack_after_ns;
	uint64_t max_span_ns, max_bytes;
};

static uint64_t fit_to_limits(uint64_t most, uint64_t own_limit, uint64_t overall_limit)
{
	uint64_t limit = MIN(own_limit ?: UINT64_MAX, overall_limit ?: UINT64_MAX);
	return MIN(most, limit / PACKS_PER_LIMIT);
}

static bool is_due(const struct packer *p, const struct slot_summary *slot)
{
	int64_t end_ns = dates_steady_ns(p->target->dates, slot->number, slot_summary_end_ns(slot));
	return history_is_older(end_ns, p->now_ns, p->pack_after_ns);
}

static const struct slot_summary *last_summary(const struct pack *pack)
{
	return pack_summary(pack, pack_n_slots(pack) - 1);
}

/* Returns whether one pack may run from the start of `first` to the end of `next`. `previous` is
 * the slot just before `next`. */
static bool may_follow(const struct packer *p, const struct pack *first,
		       const struct slot_summary *previous, const struct pack *next)
{
	const struct slot_summary *start = pack_summary(first, 0), *end = last_summary(next);
	return g_str_equal(pack_label(first)->host, pack_label(next)->host) &&
	       g_str_equal(pack_label(first)->target, pack_label(next)->target) &&
	       pack_summary(next, 0)->start_wall_ns >= previous->start_wall_ns &&
	       end->number - start->number < MAX_SLOTS &&
	       !history_is_older(start->start_wall_ns, slot_summary_end_ns(end), p->max_span_ns);
}

/* Returns whether the slot is stored in a file of its own, and not in a pack. */
static bool is_loose(const struct inventory *inventory, uint64_t number)
{
	struct slot_file file;
	return inventory_find(inventory, number, &file) && !file.packed &&
	       file.slots.first == number;
}

/* Builds a pack in memory from the slot file `number` and as many of the following as may join
 * it. */
static int gather(const struct packer *p, uint64_t number, struct inventory_pack *ret)
{
	auto_free(pack_builder) builder = pack_builder_new();
	auto_free(pack) first = NULL;
	struct slot_range slots = {number, number};
	int r = folder_read_pack(p->dir_fd, &(struct slot_file){slots}, &first);
	if (r < 0 || (r = pack_builder_add_from(builder, first, slots)) < 0)
		return r;

	struct slot_summary previous = *last_summary(first);
	while (is_loose(&p->target->inventory, ++number) &&
	       pack_builder_bytes(builder) < MAX_MEMORY_BYTES) {
		struct slot_file file = {{number, number}};
		auto_free(pack) next = NULL;
		if (folder_read_pack(p->dir_fd, &file, &next) < 0 ||
		    !is_due(p, last_summary(next)) || !may_follow(p, first, &previous, next) ||
		    pack_builder_add_from(builder, next, file.slots) < 0)
			break;
		previous = *last_summary(next);
		slots.last = number;
	}
	*ret = (struct inventory_pack){slots, pack_builder_finish(builder, pack_label(first))};
	return 0;
}

static uint64_t count_samples(const struct pack *pack)
{
	uint64_t n = 0;
	for (size_t i = 0; i < pack_n_slots(pack); i++)
		n += pack_summary(pack, i)->n_samples;
	return n;
}

/* Merges the preceding pack into `new` if the limits allow it, and returns whether it did. */
static bool merge(const struct packer *p, struct inventory_pack *new)
{
	const struct inventory *inventory = &p->target->inventory;
	if (new->slots.first == 0)
		return false;
	const struct inventory_run *run =
		inventory_run(inventory, ranges_search(inventory->runs, new->slots.first - 1));
	if (!run->packed || run->slots.last + 1 != new->slots.first || !run->measured ||
	    range_length(run->slots) > range_length(new->slots) ||
	    run->bytes + g_bytes_get_size(new->bytes) > p->max_bytes)
		return false;

	auto_free(pack_builder) builder = pack_builder_new();
	pack_builder_limit(builder, 2 * (size_t)MAX_MEMORY_BYTES);
	auto_free(pack) earlier = NULL;
	auto_free(pack) later = NULL;
	if (folder_read_pack(p->dir_fd, &(struct slot_file){run->slots, true}, &earlier) < 0 ||
	    pack_open(new->bytes, &later) < 0 ||
	    !may_follow(p, earlier, last_summary(earlier), later) ||
	    count_samples(earlier) + count_samples(later) > MAX_MERGED_SAMPLES ||
	    pack_builder_add_from(builder, earlier, run->slots) < 0 ||
	    pack_builder_add_from(builder, later, new->slots) < 0)
		return false;
	g_bytes_unref(new->bytes);
	new->bytes = pack_builder_finish(builder, pack_label(earlier));
	new->slots.first = run->slots.first;
	return true;
}

/* Points t->oldest_loose at the next slot file. */
static bool find_loose(const struct history *h, struct history_target *t)
{
	struct slot_file file;
	for (; inventory_find(&t->inventory, t->oldest_loose.from, &file);
	     t->oldest_loose.from = file.slots.last + 1)
		if (!file.packed)
			return history_date(h, t, &t->oldest_loose, &file);
	return false;
}

/* Writes at most one pack. Returns the number of slot files that it packed or skipped. */
static int make_pack(const struct history *h, struct packer *p)
{
	struct history_target *t = p->target;
	uint64_t wait_ns = MIN(p->pack_after_ns / 2, p->max_span_ns);
	if (t->is_backing_off || t->inventory.stale || !find_loose(h, t) ||
	    !history_is_older(t->oldest_loose.end_ns, p->now_ns, p->pack_after_ns + wait_ns))
		return 0;
	uint64_t number = t->oldest_loose.file.slots.first;
	auto_close int fd = p->dir_fd = history_open_target(h, t);
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;

	struct inventory_pack pack;
	int r = gather(p, number, &pack);
	if (r < 0) {
		/* Leave the file as it is. Reports warn about it, and retention removes it in due
		 * course. */
		g_autofree char *name = layout_slot_name(number);
		log_warning("%s of %s is not packed: %s", name, t->name,
			    r == -EBADMSG           ? "it is damaged"
			    : r == -EPROTONOSUPPORT ? "a newer version of profd wrote it"
						    : g_strerror(-r));
		t->oldest_loose.from = number + 1;
		return 1;
	}
	while (merge(p, &pack))
		continue;
	r = inventory_replace(&t->inventory, fd, pack.slots, &pack, 1);
	g_bytes_unref(pack.bytes);
	history_recount(t);
	return r < 0 ? r : (int)(pack.slots.last - number + 1);
}

int history_pack(struct history *h, uint64_t pack_after_ns, int64_t now_ns)
{
	int n_slots = 0, result = 0;
	for (guint i = 0; i < h->targets->len && pack_after_ns; i++) {
		struct history_target *t = h->targets->pdata[i];
		struct packer p = {
			.target = t,
			.now_ns = now_ns,
			.pack_after_ns = pack_after_ns,
			.max_span_ns = fit_to_limits(MAX_SPAN_NS, t->limits.max_age_ns,
						     h->limits.max_age_ns),
			.max_bytes = fit_to_limits(MAX_MERGED_BYTES, t->limits.max_bytes,
						   h->limits.max_bytes),
		};
		history_end_backoff(h, t, now_ns);
		int r = 0;
		while (n_slots < HISTORY_BATCH && (r = make_pack(h, &p)) > 0)
			n_slots += r;
		if (r < 0) {
			history_back_off(t, now_ns);
			result = result ?: r;
		}
	}
	return result ?: n_slots;
}
