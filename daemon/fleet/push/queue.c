#include "fleet/push/queue.h"

#include "base/compare.h"
#include "base/text/target_name.h"
#include "store/folder/catalog.h"
#include "store/folder/folder.h"

/* What the marker files "last-slot-N" and "reserved-slot-N" say. Each field is N + 1, or 0 if there
 * is no such file. */
struct marks {
	uint64_t used_end, reserved_end;
};

static void note_mark(int dir_fd, const char *name, void *marks)
{
	struct marks *m = marks;
	uint64_t number;
	if (layout_parse_mark_name(name, &number))
		m->used_end = MAX(m->used_end, number + 1);
	else if (layout_parse_reservation_name(name, &number))
		m->reserved_end = MAX(m->reserved_end, number + 1);
}

/* Finds the newest slot whose number is at most `number`. Returns false if there is none, or it
 * cannot be read. */
static bool find_at_or_before(struct catalog *catalog, uint64_t number, struct slot_summary *ret)
{
	size_t end = catalog_n_entries(catalog);
	while (end && catalog_entry(catalog, end - 1)->first_slot > number)
		end--;
	auto_free(pack) pack = NULL;
	if (!end || catalog_read(catalog, end - 1, &pack) < 0)
		return false;
	for (size_t i = pack_n_slots(pack); i-- > 0;) {
		*ret = *pack_summary(pack, i);
		if (ret->number <= number)
			return true;
	}
	return false;
}

int queue_inspect(int folder_fd, const struct fleet_place *place, struct queue *ret)
{
	/* Read the marks before listing the slots. A slot that a mark covers and the later listing
	 * lacks is then known to be gone for good. */
	struct marks marks = {0};
	auto_free(catalog) catalog = NULL;
	int r = folder_list(folder_fd, note_mark, &marks);
	if (r < 0 || (r = catalog_open(folder_fd, &catalog)) < 0)
		return r;

	size_t n = catalog_n_entries(catalog);
	uint64_t end = n ? catalog_entry(catalog, n - 1)->last_slot + 1 : 0;
	struct queue q = {.first_slot = n ? catalog_entry(catalog, 0)->first_slot : marks.used_end,
			  .end_slot = MAX(end, marks.used_end),
			  .has_unsent = end > place->next_slot};
	struct slot_summary s;
	/* A power cut may lose slots that were already sent, but their numbers stay reserved, so
	 * that does not count as renumbering. A reset is then recognised by the dates. */
	uint64_t reserved_end = place->sent_start_ns ? marks.reserved_end : 0;
	q.was_renumbered = MAX(q.end_slot, reserved_end) < place->next_slot;
	if (place->sent_start_ns && find_at_or_before(catalog, place->sent_slot, &s))
		q.was_renumbered |= s.number == place->sent_slot
					    ? s.start_wall_ns != place->sent_start_ns
					    : s.start_wall_ns > place->sent_start_ns;
	q.is_all_new = q.was_renumbered && find_at_or_before(catalog, q.first_slot, &s) &&
		       s.start_wall_ns > place->sent_start_ns;
	*ret = q;
	return 0;
}

static void note_target(int dir_fd, const char *name, void *targets)
{
	const char *target = layout_parse_target_dir(name);
	if (target && target_name_valid(target))
		g_ptr_array_add(targets, g_strdup(target));
}

int queue_list_targets(int root_fd, GPtrArray **ret)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);
	int r = folder_list(root_fd, note_target, targets);
	if (r < 0)
		return r;
	g_ptr_array_sort(targets, compare_strings);
	*ret = g_steal_pointer(&targets);
	return 0;
}
