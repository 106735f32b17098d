/* Stand-ins for all that surrounds the engine, the recordings and their intakes: the sources with
 * the resolver, the selections, and the disk. Like simulated_time.h, this is included once, and
 * keeps the real ones out of the program. */
#pragma once

#include "service/disk/symbol_saver.h"
#include "service/source/sources.h"
#include "service/target/recording.h"
#include "tests/unit/simulated_time.h"
#include "tests/unit/unit.h"

struct written {
	const char *target;
	struct slot_summary summary;
};

struct disk_job {
	writer_fn *done;
	void *context;
	bool is_reset;
};

static struct world {
	struct intake *const *intakes;
	struct sampling_needs needs[MAX_TARGETS];
	int needs_error;
	GArray *ring;    /* struct sample_record: taken, and not drained yet. */
	GArray *backlog; /* struct portion: drained while `holds_samples` was set. */
	bool holds_samples, is_draining;
	uint64_t n_lost;

	bool is_absent;  /* The selected processes. */
	uint64_t cpu_ns; /* What they have used since it was last asked for. */

	GArray *written;   /* struct written */
	GArray *disk_jobs; /* struct disk_job */
	uint64_t next_slot;
} world;

static void record_portion(const struct portion *portion)
{
	static const struct user_stack none = {.end = STACK_KERNEL_ONLY};
	draft_add(portion, &(struct draft_sample){.user = &none});
}

void sources_drain(struct sources *s)
{
	assert_false(world.is_draining);
	world.is_draining = true;
	for (guint i = 0; i < world.ring->len; i++) {
		const struct sample_record *record =
			&g_array_index(world.ring, struct sample_record, i);
		g_autoptr(GArray) portions = g_array_new(FALSE, FALSE, sizeof(struct portion));
		target_set_foreach(id, &record->targets)
			if (world.intakes[id])
				intake_share(world.intakes[id], record, portions);
		for (guint n = 0; n < portions->len; n++) {
			const struct portion *portion = &g_array_index(portions, struct portion, n);
			if (world.holds_samples) {
				draft_hold(portion->draft);
				g_array_append_vals(world.backlog, portion, 1);
			} else {
				record_portion(portion);
			}
		}
	}
	g_array_set_size(world.ring, 0);
	world.is_draining = false;
}

/* The real resolver does this during a drain too. */
void resolver_flush(struct resolver *r)
{
	world.is_draining = true;
	for (guint i = 0; i < world.backlog->len; i++) {
		const struct portion *portion = &g_array_index(world.backlog, struct portion, i);
		record_portion(portion);
		draft_release(portion->draft);
	}
	g_array_set_size(world.backlog, 0);
	world.is_draining = world.holds_samples = false;
}

int sources_open(const struct daemon_parts *parts, struct intake *const *intakes,
		 struct sources **ret, char **ret_error)
{
	world.intakes = intakes;
	*ret = (struct sources *)&world;
	return 0;
}

int sources_set_needs(struct sources *s, unsigned target_id, struct sampling_needs needs)
{
	assert_false(world.is_draining);
	bool fails = world.needs_error && needs.frequency_hz;
	world.needs[target_id] = fails ? (struct sampling_needs){0} : needs;
	return fails ? world.needs_error : 0;
}

uint64_t sources_count_lost(const struct sources *s, unsigned target_id)
{
	return world.n_lost;
}

int selection_open(const struct selection_parts *parts, const struct found *found,
		   struct selection **ret)
{
	*ret = (struct selection *)g_strdup(found->value);
	return 0;
}

uint64_t selection_take_cpu_ns(struct selection *s)
{
	uint64_t cpu_ns = world.cpu_ns;
	world.cpu_ns = 0;
	return cpu_ns;
}

void writer_add_slot(struct writer *w, const char *target, struct slot_tables *tables,
		     struct slot *slot)
{
	g_array_append_vals(world.written, &((struct written){target, slot->summary}), 1);
	slot_free(slot);
	slot_tables_free(tables);
}

void writer_settle(struct writer *w, writer_fn *done, void *context)
{
	g_array_append_vals(world.disk_jobs, &((struct disk_job){done, context}), 1);
}

void writer_reset(struct writer *w, const char *target, writer_fn *done, void *context)
{
	g_array_append_vals(world.disk_jobs, &((struct disk_job){done, context, true}), 1);
}

/* Does what the writer has been asked to, and what that leads to. */
static void finish_disk_jobs(void)
{
	while (world.disk_jobs->len) {
		struct disk_job job = g_array_index(world.disk_jobs, struct disk_job, 0);
		g_array_remove_index(world.disk_jobs, 0);
		if (job.is_reset) {
			g_array_set_size(world.written, 0);
			world.next_slot = 0;
		}
		job.done(job.context, 0);
	}
}

/* clang-format off */
void sources_scan(struct sources *s, bool recapture) { sources_drain(s); }
void sources_stop(struct sources *s) {}
void sources_free(struct sources *s) {}
void sources_follow(struct sources *s, const struct intake *in) {}
void sources_end_slot(struct sources *s, const struct intake *in, struct draft *d) {}
void sources_forget(struct sources *s, unsigned target_id) {}
void sources_tick(struct sources *s) {}
void sources_take_notes(struct sources *s, unsigned target_id, const char *ret[static 2]) {}
struct program *sources_program(struct sources *s) { return NULL; }
struct directory *sources_directory(struct sources *s) { return NULL; }
struct resolver *sources_resolver(struct sources *s) { return NULL; }
struct resolver_totals resolver_totals(const struct resolver *r) { return (struct resolver_totals){0}; }
void resolver_forget_symbols(struct resolver *r, unsigned target_id, const struct object_id *id) {}
GHashTable *resolver_objects(struct resolver *r) { return NULL; }

unsigned selection_hooks(enum selector_kind kind) { return HOOKS_MEMBERS; }
void selection_free(struct selection *s) { g_free(s); }
const char *selection_value(const struct selection *s) { return (const char *)s; }
uint32_t selection_hash(const struct selection *s) { return 1; }
bool selection_present(const struct selection *s) { return !world.is_absent; }
unsigned selection_n_members(const struct selection *s) { return !world.is_absent; }
int selection_move_exe(struct selection *s, const struct found *found) { return 0; }
bool selection_has_unit(const struct selection *s, const char *unit) { return false; }
struct cgroup_set *selection_set(const struct selection *s) { return NULL; }
void selection_refresh(struct selection *s) {}
void selection_apply(struct selection *s, const struct member_record *record) {}
void selection_sampled(struct selection *s, const struct sample_record *record, uint64_t period_ns) {}
void lookup_selector(struct lookups *l, const struct selector *selector, lookup_fn *done, void *context) {}

struct ledger writer_ledger(struct writer *w, const char *target) { return (struct ledger){.extent.next_slot = world.next_slot}; }
void writer_add_incident(struct writer *w, const char *target, const struct pin *incident) {}
void writer_tidy(struct writer *w) {}
void writer_ask_before_removal(struct writer *w, writer_release_fn *release, void *context) {}
void symbol_saver_wait(struct symbol_saver *n, const char *target, bool with_downloads, done_fn *done, void *context) { done(context); }
/* clang-format on */
