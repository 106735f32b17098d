#include "store/fleet/fleet_rows.h"

#define AT(field) offsetof(struct slot_summary, field)

/* Released versions of profd-fleet send these columns by position, so the list cannot change. New
 * values go into the table `extras`. */
const struct fleet_summary_column fleet_summary_columns[] = {
	{"host_weight", AT(host_weight)},
	{"period_ns", AT(period_ns)},
	{"wait_period_ns", AT(wait_period_ns)},
	{"duration_ns", AT(duration_ns), "sum"},
	{"active_ns", AT(active_ns), "sum"},
	{"paused_ns", AT(paused_ns), "sum"},
	{"cpu_ns", AT(cpu_ns), "sum", .is_shared = true},
	{"runnable_ns", AT(runnable_ns), "sum", .is_shared = true},
	{"blocked_ns", AT(blocked_ns), "sum", .is_shared = true},
	{"samples", AT(n_samples), "sum", .is_shared = true},
	{"truncated", AT(n_truncated), "sum", .is_shared = true},
	{FLEET_1_LANGUAGE "_unread", .merger = "sum", .is_counter = true},
	{"filtered", AT(n_filtered), "sum"},
	{"lost_ring_full", AT(n_lost[LOSS_RING_FULL]), "sum"},
	{"lost_memory", AT(n_lost[LOSS_MEMORY]), "sum"},
	{"lost_write_failed", AT(n_lost[LOSS_WRITE_FAILED]), "sum"},
	{"lost_other", AT(n_lost_other), "sum"},
	{"side_band_lost", AT(n_side_band_lost), "sum"},
	{"tables_evicted", AT(n_tables_evicted), "sum"},
	{"self_cpu_ns", AT(self_cpu_ns), "sum"},
	{"self_rss_bytes", AT(self_rss_bytes), "max"},
	{0},
};

G_STATIC_ASSERT(N_LOSSES == 3);
