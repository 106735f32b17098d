/* Answers /debug/pprof/profile: waits for the requested number of seconds, and then sends the slots
 * of that time as a pprof profile. With at=, it sends those of a past moment at once.
 *
 * The profile has the slots that end during the wait. Taking every slot that overlaps the wait
 * would count a slot twice in consecutive scrapes, and the answer would come after the next scrape
 * is due. */
#include <math.h>
#include <poll.h>

#include "base/clock.h"
#include "base/failure.h"
#include "proto/field.h"
#include "proto/moment_range.h"
#include "serve/subject.h"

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

static int read_seconds(const struct request *request, guint64 *ret, char **ret_error)
{
	const char *text = g_hash_table_lookup(request->parameters, "seconds") ?: DEFAULT_SECONDS;
	if (!g_ascii_string_to_unsigned(text, 10, 1, MAX_SECONDS, ret, NULL))
		return fail_usage(ret_error,
				  "seconds takes a whole number from 1 to %d, not \"%s\".",
				  MAX_SECONDS, text);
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
	const json_t *target = json_array_get(json_object_get(status, "targets"), 0);
	if (r < 0 || !subject_is_enabled(target))
		return r ?: 1;
	json_auto_t *about = NULL;
	r = upstream_query(request->upstream,
			   json_pack("{ss ss s{sI}}", "view", "timeline", "target", w->target,
				     "range", "since_ns", (json_int_t)w->until_ns - 1),
			   NULL, &about, ret_error);
	/* Until the target's slot is written, another target's may answer for the service of the
	 * same name. That is final only if this target is not recording. */
	if (r == 0)
		return !*field_text(about, "service") ||
		       !g_str_equal(field_text(target, "state"), "recording");
	if (r != -ENODATA)
		return r;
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

static int answer_for_coming_time(const struct request *request, struct subject *s, GString *body,
				  char **ret_error)
{
	int64_t now_ns = (int64_t)clock_ns(CLOCK_REALTIME);
	json_auto_t *status = NULL;
	guint64 seconds;
	struct window w = {0};
	int r;
	if ((r = read_seconds(request, &seconds, ret_error)) < 0 ||
	    (r = upstream_status(request->upstream, NULL, &status, ret_error)) < 0 ||
	    (r = subject_find_recording(s, request->upstream, status, ret_error)) < 0 ||
	    (r = place_window(status, now_ns, seconds, &w, ret_error)) < 0)
		return r;
	for (guint i = 0; i < s->targets->len; i++) {
		w.target = field_text(s->targets->pdata[i], "name");
		if ((r = wait_for_slots(request, &w, ret_error)) < 0)
			return r;
	}
	json_auto_t *range = json_pack("{sI sI}", "since_ns", (json_int_t)w.since_ns, "until_ns",
				       (json_int_t)w.until_ns);
	return upstream_query(request->upstream, subject_profile_query(s, range), body, NULL,
			      ret_error);
}

static int read_moment(const char *text, json_t **ret, char **ret_error)
{
	if (!g_utf8_validate(text, -1, NULL))
		return fail_usage(ret_error, "The value of at is not UTF-8.");
	int64_t now_ns = (int64_t)clock_ns(CLOCK_REALTIME);
	struct named_time moment;
	g_autofree char *cause = NULL, *mended = g_strdup(text);
	int r = moment_parse_whole(text, now_ns, &moment, &cause);
	/* In a URL, the plus of a pasted offset such as +01:00 stands for a space. */
	char *space = strrchr(mended, ' ');
	if (r == -EINVAL && space) {
		*space = '+';
		r = moment_parse_whole(mended, now_ns, &moment, &cause);
	}
	if (r < 0)
		return fail_usage(
			ret_error, "at cannot be \"%s\". %s", text,
			cause ?: "It takes a time such as 03:12, 2026-03-01T03:12:07Z or -10m.");
	*ret = moment_range(moment, now_ns);
	return 0;
}

static int answer_for_moment(const struct request *request, const struct subject *s,
			     const char *text, GString *body, char **ret_error)
{
	if (g_hash_table_contains(request->parameters, "seconds"))
		return fail_usage(ret_error, "Give either seconds, for the time to come, or at.");
	json_auto_t *range = NULL;
	int r;
	if ((r = read_moment(text, &range, ret_error)) < 0 ||
	    (r = subject_check_recorded(s, request->upstream, range, ret_error)) < 0)
		return r;
	return upstream_query(request->upstream, subject_profile_query(s, range), body, NULL,
			      ret_error);
}

static int answer(const struct request *request, GString *body, char **ret_error)
{
	const char *at = g_hash_table_lookup(request->parameters, "at");
	struct subject s;
	int r = subject_read(request, &s, ret_error);
	if (r == 0)
		r = at ? answer_for_moment(request, &s, at, body, ret_error)
		       : answer_for_coming_time(request, &s, body, ret_error);
	subject_clear(&s);
	return r;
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
