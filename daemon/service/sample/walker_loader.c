#include "service/sample/walker_loader.h"

#include "base/clock.h"
#include "base/log.h"

#define MAX_RETRY_GAP_NS (600 * NSEC_PER_SEC)

static void run_load(struct lane_job *job)
{
	struct walker_load *load = (struct walker_load *)job;
	load->result = runtime_set_load(load->set->program, load->number);
}

static void finish_load(struct lane_job *job)
{
	struct walker_load *load = (struct walker_load *)job;
	bool *is_refused = &load->set->is_refused[load->number];
	if (load->result < 0 && !*is_refused)
		log_warning("%s frames cannot be read: the kernel refused their BPF program: %s.",
			    runtimes[load->number]->language->title, g_strerror(-load->result));
	*is_refused = load->result < 0;
	load->set->is_loaded[load->number] = !*is_refused;
	load->is_running = false;
	load->retry_gap_ns = CLAMP(2 * load->retry_gap_ns, NSEC_PER_SEC, MAX_RETRY_GAP_NS);
	load->retry_ns = *is_refused ? clock_ns(CLOCK_MONOTONIC) + load->retry_gap_ns : UINT64_MAX;
}

void walker_loader_run(struct walker_loader *l, struct runtime_set *set, struct lane *lane)
{
	for (unsigned n = 0; runtimes[n]; n++) {
		struct walker_load *load = &l->loads[n];
		if (!set->is_wanted[n] || load->is_running ||
		    clock_ns(CLOCK_MONOTONIC) < load->retry_ns)
			continue;
		*load = (struct walker_load){
			{run_load, finish_load}, set, n, true, .retry_gap_ns = load->retry_gap_ns};
		lane_push(lane, &load->job);
	}
}
