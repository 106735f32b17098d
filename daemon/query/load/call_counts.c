#include "query/load/call_counts.h"

#include <inttypes.h>

#include "query/reply/wording.h"

/* A sample with one of these kernel functions was taken in a probe's trap or in the single step
 * that follows it. Its time is overhead of the probes. */
static const char *const trap_handlers[] = {
	"asm_exc_int3",         "exc_int3", "asm_exc_debug", "noist_exc_debug",
	"uprobe_notify_resume", NULL,
};

bool call_counts_survive(const struct filter *filter)
{
	return !filter->threads && !filter->pids && !filter->focus && !filter->ignore &&
	       !filter_picks_services(filter);
}

void call_counts_add_slot(struct profile *p, struct namer *namer, const struct source *source,
			  const struct slot_tables *tables, const struct slot *slot)
{
	struct call_totals *all = &p->calls;
	all->first_slot = MIN(all->n_slots ? all->first_slot : UINT64_MAX, slot->summary.number);
	all->last_slot = MAX(all->last_slot, slot->summary.number);
	all->n_slots++;
	all->duration_ns += slot->summary.duration_ns;
	all->n_own_hits += slot->n_own_hits;
	all->n_other_hits += slot->n_other_hits;
	for (guint i = 0; i < slot->calls->len; i++) {
		const struct slot_calls *stored = &g_array_index(slot->calls, struct slot_calls, i);
		uint32_t site =
			namer_site(namer, source, tables, slot_node(tables, stored->node)->frame);
		uint32_t frame = namer_frames(namer, site).first;
		struct function_calls *calls = &profile_frame_function(p, frame)->calls;
		if (calls->last_counted != all->n_slots)
			calls->duration_ns += slot->summary.duration_ns;
		calls->last_counted = all->n_slots;
		calls->n_calls += stored->n_calls;
		calls->frame = frame;
		calls->is_also_inlined |= (stored->flags & CALLS_ALSO_INLINED) != 0;
	}
}

static bool is_in_probe(const struct slot_tables *tables, uint32_t node)
{
	for (; node; node = slot_node(tables, node)->parent) {
		const struct slot_frame *frame = slot_frame(tables, slot_node(tables, node)->frame);
		if (frame->kind == FRAME_KERNEL &&
		    g_strv_contains(trap_handlers, slot_string(tables, frame->name)))
			return true;
	}
	return false;
}

void call_counts_add_sample(struct profile *p, const struct slot_tables *tables,
			    const struct slot_sample *stored, const GArray *frames)
{
	struct call_totals *all = &p->calls;
	all->time_ns += stored->weight_ns;
	all->n_samples += slot_sample_count(stored);
	if (is_in_probe(tables, stored->node)) {
		all->probes_ns += stored->weight_ns;
		return;
	}
	for (guint at = frames->len; at-- > 0;) {
		const struct frame *frame = profile_frame(p, g_array_index(frames, uint32_t, at));
		/* A probe counts all the functions that share its code, so all their time goes with
		 * it. */
		uint32_t function = frame->folded_into ? frame->folded_into - 1 : frame->function;
		struct function_calls *calls = &profile_function(p, function)->calls;
		/* Calls of an inlined copy are not counted, so its time is left out too. So are
		 * functions not counted in this slot, and recursive repeats. */
		if (frame->inlined || calls->last_counted != all->n_slots ||
		    calls->last_sample == all->n_samples)
			continue;
		calls->last_sample = all->n_samples;
		calls->total_ns += stored->weight_ns;
		calls->self_ns += at + 1 == frames->len ? stored->weight_ns : 0;
	}
}

void call_counts_put_cells(json_t *cells, const struct function *f)
{
	const struct function_calls *c = &f->calls;
	if (function_is_counted(f))
		json_object_set_new(cells, "num_calls",
				    json_integer((json_int_t)MIN(c->n_calls, INT64_MAX)));
	if (!c->n_calls)
		return;
	double scale = 1e9 * (double)c->n_calls;
	json_object_set_new(cells, "self_time_per_call", json_real((double)c->self_ns / scale));
	json_object_set_new(cells, "total_time_per_call", json_real((double)c->total_ns / scale));
}

void call_counts_warn_if_partial(const struct profile *p, struct reply *reply)
{
	const struct call_totals *all = &p->calls;
	if (all->n_slots && all->n_slots < p->slots->len)
		reply_warning(reply,
			      "Calls were counted in only %" PRIu64 " of these %u slots, and the "
			      "times are of all. For times that go with the counts: --slots %s",
			      all->n_slots, p->slots->len,
			      wording_range(all->first_slot, all->last_slot).text);
}
