/* Keeps a recording tied to the processes that its selector matches, as they come and go. The
 * selector is looked up on a thread, and the result is opened as a selection. What a selector
 * stands for can change, so after each slot this file decides whether to look it up again. */
#include "base/clock.h"
#include "service/target/recording_state.h"

/* How often a selector is looked up again, in case a unit has moved to another slice, a cgroup has
 * appeared in a v1 hierarchy, or a program's path has gained a symlink. */
#define LOOK_AGAIN_NS (10 * NSEC_PER_SEC)
/* The shorter interval for a program whose path has a symlink. A deploy points the link at the new
 * release while the old one still runs. */
#define FOLLOW_LINK_NS (900 * NSEC_PER_MSEC)
/* The least interval between walks of the cgroup tree, while BPF's news of it gets lost. */
#define SURVEY_GAP_NS (900 * NSEC_PER_MSEC)

bool recording_may_match(const struct recording *r)
{
	return r->config.selector.kind != SELECT_PID || intake_is_present(&r->intake);
}

static void on_selection_change(void *recording)
{
	struct recording *r = recording;
	struct cgroup_set *set = intake_set(&r->intake);
	/* The waits of threads that were there before their cgroup was selected begin with a scan.
	 */
	if (set && cgroup_set_take_growth(set) && r->config.wall)
		engine_catch_up(r->engine, &r->intake);
	else
		engine_drain(r->engine);
	selection_refresh(r->intake.selection);
	intake_note_activity(&r->intake, clock_ns(CLOCK_MONOTONIC));
}

static void move_exe(struct recording *r, const struct found *found)
{
	/* The link may be missing for a moment while it is replaced. */
	if (!found->exists || selection_move_exe(r->intake.selection, found) < 0)
		return;
	if (r->config.wall)
		engine_rescan(r->engine);
	else
		engine_drain(r->engine);
	intake_note_activity(&r->intake, clock_ns(CLOCK_MONOTONIC));
}

int recording_bind_selection(struct recording *r, const struct found *found)
{
	if (r->intake.selection && found->selector.kind == SELECT_CGROUP && r->sampling)
		recording_set_problem(r, g_strdup(found->error));
	struct cgroup_set *set = intake_set(&r->intake);
	if (set && found->survey)
		cgroup_set_take_survey(set, found->survey);
	/* What was taken as a glob has turned out to be the path of a cgroup. */
	bool is_no_glob = set && found->folder;
	if (r->intake.selection && !is_no_glob &&
	    (found->error || g_str_equal(selection_value(r->intake.selection), found->value)))
		return 0;
	if (r->intake.selection && found->selector.kind == SELECT_EXE) {
		move_exe(r, found);
		return 0;
	}
	recording_set_problem(r, g_strdup(found->error));
	if (found->error)
		return 0;
	g_clear_pointer(&r->intake.selection, selection_free);
	r->intake.followed_since_ns = 0;
	int result = recording_set_sampling(r, true);
	if (result == 0)
		result = engine_select(r->engine, &r->intake, found, on_selection_change, r,
				       &r->intake.selection);
	if (result < 0) {
		recording_set_problem(
			r, g_strdup_printf("Cannot start sampling: %s. `profctl doctor` checks "
					   "this host.",
					   g_strerror(-result)));
		return result;
	}
	uint64_t bound_ns = clock_ns(CLOCK_MONOTONIC);
	if (r->config.wall)
		engine_rescan(r->engine);
	else
		engine_drain(r->engine);
	intake_note_activity(&r->intake, bound_ns);
	r->intake.followed_since_ns = bound_ns;
	/* A cgroup may have been made between the survey and the start of BPF's news. */
	if (found->survey)
		recording_look_up(r);
	return 0;
}

static void on_found(void *recording, const struct found *found)
{
	struct recording *r = recording;
	r->looking = false;
	if (!intake_is_open(&r->intake))
		return;
	if (selector_equal(&r->config.selector, &found->selector))
		recording_bind_selection(r, found);
	else if (!r->intake.selection)
		recording_look_up(r);
}

void recording_look_up(struct recording *r)
{
	r->looked_ns = clock_ns(CLOCK_MONOTONIC);
	if (!r->looking)
		lookup_selector(r->parts->lookups, &r->config.selector, on_found, r);
	r->looking = true;
}

/* Returns the interval between lookups of the selector, or UINT64_MAX if there is no need for
 * another. */
static uint64_t look_gap_ns(const struct recording *r)
{
	const struct selector *s = &r->config.selector;
	if (s->kind == SELECT_PID)
		return UINT64_MAX;
	if (!r->intake.selection)
		return LOOK_AGAIN_NS;
	if (intake_set(&r->intake))
		return cgroup_set_needs_survey(intake_set(&r->intake)) ? SURVEY_GAP_NS : UINT64_MAX;
	if (s->kind == SELECT_EXE)
		return g_str_equal(selection_value(r->intake.selection), s->value) ? LOOK_AGAIN_NS
										   : FOLLOW_LINK_NS;
	bool is_missing =
		!intake_is_present(&r->intake) || (s->kind == SELECT_CGROUP && r->problem);
	return is_missing && (s->kind == SELECT_UNIT || s->kind == SELECT_CGROUP) ? LOOK_AGAIN_NS
										  : UINT64_MAX;
}

void recording_follow_selection(void *recording)
{
	struct recording *r = recording;
	if (r->sampling && r->intake.selection && !recording_may_match(r)) {
		recording_set_sampling(r, false);
		recording_set_problem(
			r, g_strdup_printf("Process %s has ended.", r->config.selector.value));
	} else if (!r->sampling && !r->config.paused && intake_is_present(&r->intake)) {
		/* The selected process has exited, but it has a descendant whose record was still
		 * in the ring at that time. */
		if (recording_set_sampling(r, true) == 0)
			recording_set_problem(r, NULL);
	}
	if (clock_ns(CLOCK_MONOTONIC) - r->looked_ns > look_gap_ns(r))
		recording_look_up(r);
}
