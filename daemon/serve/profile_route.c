/* Answers /debug/pprof/profile: waits for the requested number of seconds, and then sends the slots
 * of that time as a pprof profile.
 *
 * The profile has the slots that end during the wait. Taking every slot that overlaps the wait
 * would count a slot twice in consecutive scrapes, and the answer would come after the next scrape
 * is due. */
#include <math.h>
#include <poll.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/text/target_name.h"
#include "proto/field.h"
#include "proto/measure.h"
#include "serve/route.h"

#define DEFAULT_SECONDS "30" /* As in Go's own endpoint. */
#define MAX_SECONDS 3600
#define MAX_WAITING 256
/* A slot is written soon after its end, unless its samples wait for unwind tables. */
#define RETRY_MS 100
#define MAX_DELAY_S 20

struct window {
	const char *target;
	int64_t since_ns, until_ns;
};

static int n_waiting;

static bool is_enabled(const json_t *target)
{
	return !g_str_equal(field_text(target, "state"), "disabled");
}

static int read_seconds(const struct request *request, guint64 *ret, char **ret_error)
{
	const char *text = g_hash_table_lookup(request->parameters, "seconds") ?: DEFAULT_SECONDS;
	if (!g_ascii_string_to_unsigned(text, 10, 1, MAX_SECONDS, ret, NULL))
		return fail_usage(ret_error,
				  "seconds takes a whole number from 1 to %d, not \"%s\".",
				  MAX_SECONDS, text);
	return 0;
}

/* Chooses the only enabled target in `status`, which lists the named target, or all targets if none
 * was named. *ret points into `status`. */
static int choose_target(const json_t *status, const char *named, const json_t **ret,
			 char **ret_error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	size_t i;
	json_t *target, *chosen = NULL;
	json_array_foreach(json_object_get(status, "targets"), i, target) {
		if (!is_enabled(target))
			continue;
		g_ptr_array_add(names, (char *)field_text(target, "name"));
		chosen = target;
	}
	if (!names->len)
		return fail_with(ret_error, ENODATA,
				 "%s %s being recorded. To start: profctl enable %s",
				 named ?: "No target", named ? "is not" : "is", named ?: "NAME");
	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
	if (names->len > 1)
		return fail_usage(ret_error,
				  "Several targets are being recorded. Name one with target=: %s.",
				  list);
	*ret = chosen;
	return 0;
}

/* Rounds both ends of the window down to slot boundaries, which fall on whole multiples of the slot
 * duration on the wall clock. */
static int place_window(const json_t *status, int64_t now_ns, guint64 seconds, struct window *w,
			char **ret_error)
{
	double slot_s = field_number(json_object_get(status, "daemon"), "slot_duration_s");
	int64_t slot_ns = MAX(llround(slot_s * 1e9), 1);
	int64_t length_ns = (int64_t)(seconds * NSEC_PER_SEC);
	if (length_ns < slot_ns)
		return fail_usage(ret_error,
				  "Slots are %g seconds long here. Ask for at least seconds=%.0f.",
				  slot_s, ceil(slot_s));
	w->since_ns = now_ns / slot_ns * slot_ns;
	w->until_ns = (now_ns + length_ns) / slot_ns * slot_ns;
	return 0;
}

static int wait_ms(const struct request *request, int64_t ms, char **ret_error)
{
	struct pollfd client = {.fd = request->client_fd, .events = POLLRDHUP};
	if (poll(&client, 1, (int)MAX(ms, 0)) > 0)
		return fail_with(ret_error, EPIPE, "The client has hung up.");
	return 0;
}

/* Returns 1 once the window's last slot is on disk or will never be written, and 0 until then. */
static int is_complete(const struct request *request, const struct window *w, char **ret_error)
{
	json_auto_t *status = NULL;
	int r = upstream_status(request->upstream, w->target, &status, ret_error);
	if (r < 0 || !is_enabled(json_array_get(json_object_get(status, "targets"), 0)))
		return r ?: 1;
	r = upstream_query(request->upstream,
			   json_pack("{ss ss s{sI}}", "view", "timeline", "target", w->target,
				     "range", "since_ns", (json_int_t)w->until_ns - 1),
			   NULL, ret_error);
	if (r != -ENODATA)
		return r ?: 1;
	g_clear_pointer(ret_error, g_free);
	return 0;
}

static int wait_for_slots(const struct request *request, const struct window *w, char **ret_error)
{
	int64_t left_ms =
		(w->until_ns - (int64_t)clock_ns(CLOCK_REALTIME)) / (int64_t)NSEC_PER_MSEC;
	int r = wait_ms(request, left_ms, ret_error);
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_DELAY_S * NSEC_PER_SEC;
	for (int64_t ms = RETRY_MS; r == 0; ms = MIN(2 * ms, 10L * RETRY_MS)) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return fail_with(
				ret_error, ETIMEDOUT,
				"The slots of %s are not being written. See `profctl status`.",
				w->target);
		if ((r = wait_ms(request, ms, ret_error)) == 0)
			r = is_complete(request, w, ret_error);
	}
	return MIN(r, 0);
}

static int check_names(const char *target, const char *measure, char **ret_error)
{
	if (target && !target_name_valid(target))
		return fail_usage(ret_error, "\"%s\" is not a target's name, which has %s.", target,
				  TARGET_NAME_RULE);
	g_autofree char *known = g_strjoinv(", ", (char **)measure_names);
	if (measure_find(measure) < 0)
		return fail_usage(ret_error, "measure takes one of %s, not \"%s\".", known,
				  measure);
	return 0;
}

/* Fails if the measure needs off-CPU time that is not being recorded. profctl would give a warning,
 * but a pprof profile cannot carry one. */
static int check_waits(const json_t *target, const char *measure, char **ret_error)
{
	const char *option = measures[measure_find(measure)].enabled_by;
	if (!option || json_is_true(json_object_get(target, option)))
		return 0;
	return fail_usage(ret_error,
			  "Waits are not being recorded. To start: profctl enable %s --%s",
			  field_text(target, "name"), option);
}

static int answer(const struct request *request, GString *body, char **ret_error)
{
	int64_t now_ns = (int64_t)clock_ns(CLOCK_REALTIME);
	const char *named = g_hash_table_lookup(request->parameters, "target");
	const char *measure = g_hash_table_lookup(request->parameters, "measure") ?: "cpu";
	json_auto_t *status = NULL;
	const json_t *target = NULL;
	guint64 seconds;
	int r;
	if ((r = read_seconds(request, &seconds, ret_error)) < 0 ||
	    (r = check_names(named, measure, ret_error)) < 0 ||
	    (r = upstream_status(request->upstream, named, &status, ret_error)) < 0 ||
	    (r = choose_target(status, named, &target, ret_error)) < 0 ||
	    (r = check_waits(target, measure, ret_error)) < 0)
		return r;

	struct window w = {.target = field_text(target, "name")};
	if ((r = place_window(status, now_ns, seconds, &w, ret_error)) < 0 ||
	    (r = wait_for_slots(request, &w, ret_error)) < 0)
		return r;
	return upstream_query(request->upstream,
			      json_pack("{ss ss ss s{sI sI} s{ss}}", "view", "dump", "format",
					"pprof", "target", w.target, "range", "since_ns",
					(json_int_t)w.since_ns, "until_ns", (json_int_t)w.until_ns,
					"filter", "measure", measure),
			      body, ret_error);
}

int route_profile(const struct request *request, GString *body, char **ret_error)
{
	int r = g_atomic_int_add(&n_waiting, 1) < MAX_WAITING
			? answer(request, body, ret_error)
			: fail_with(ret_error, EBUSY,
				    "%d profiles are being waited for already. Try again later.",
				    MAX_WAITING);
	g_atomic_int_add(&n_waiting, -1);
	return r;
}
