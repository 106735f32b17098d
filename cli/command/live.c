#include "cli/command/live.h"

#include <poll.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/log.h"
#include "cli/ask/alias.h"
#include "cli/ask/client.h"
#include "cli/ask/question.h"
#include "cli/command/report.h"
#include "cli/terminal/screen.h"
#include "cli/terminal/signals.h"
#include "proto/field.h"

#define MIN_INTERVAL_MS 100
#define MAX_INTERVAL_MS 1000
#define FLEET_INTERVAL_MS 10000
#define TOP_SLOTS 5
#define TOP_MAX_ROWS 1000
/* The lines that are not rows: the heading, the column titles, the totals and the hint. */
#define TOP_OTHER_LINES 8

/* Returns whether the error is transient, so that asking again may help. */
static bool is_transient(int r)
{
	return r == -ENOTCONN || r == -ENODATA;
}

/* Fails unless the daemon is running and knows the target or service. Sets *ret_interval_ms to how
 * often it is worth polling. */
static int check_daemon(const struct arguments *a, int *ret_interval_ms, char **ret_error)
{
	*ret_interval_ms = MAX_INTERVAL_MS;
	if (arguments_get(a, "dir") || arguments_get(a, "fleet"))
		return 0;
	json_auto_t *status = NULL;
	int r = client_call(client_socket(a), "Status", json_pack("{ss*}", "name", a->name),
			    &status, ret_error);
	g_autofree char *recorder =
		r < 0 && r != -ENOTCONN && a->name ? alias_find_recorder(a) : NULL;
	if (recorder) {
		g_clear_pointer(ret_error, g_free);
		r = client_call(client_socket(a), "Status", json_pack("{ss}", "name", recorder),
				&status, ret_error);
	}
	if (r < 0)
		return r;
	if (!json_array_size(json_object_get(status, "targets")))
		return fail_with(ret_error, ENOENT,
				 "There are no targets. Start one with profctl enable NAME.");
	double slot_ms = 1000 * field_number(json_object_get(status, "daemon"), "slot_duration_s");
	*ret_interval_ms = (int)CLAMP(slot_ms / 2, MIN_INTERVAL_MS, MAX_INTERVAL_MS);
	return 0;
}

/* Makes later queries keep to the slot numbers of this answer, even if another target gets
 * history. */
static void keep_target(const struct arguments *a, json_t *question, const json_t *about)
{
	g_auto(GStrv) dirs = arguments_get_all(a, "dir");
	if (*field_text(about, "slots_of"))
		json_object_set(json_object_get(question, "options"), "slots-of",
				json_object_get(about, "slots_of"));
	else if (g_strv_length(dirs) <= 1 && !*field_text(about, "service") &&
		 *field_text(about, "target"))
		json_object_set(question, "target", json_object_get(about, "target"));
}

static int check_can_follow(const struct arguments *a, const json_t *question, char **ret_error)
{
	const json_t *range = json_object_get(question, "range");
	g_auto(GStrv) dirs = arguments_get_all(a, "dir");
	if (json_object_get(range, "last_slot") || json_object_get(range, "until_ns"))
		return fail_usage(ret_error,
				  "--follow needs a range with no end, such as --slots 10-.");
	if (g_strv_length(dirs) > 1)
		return fail_usage(ret_error, "--follow reads only one --dir.");
	if (arguments_get(a, "output"))
		return fail_usage(ret_error,
				  "--follow writes to stdout. Use > in place of --output.");
	return 0;
}

static int follow(const struct arguments *a, json_t *question, struct page *page, int interval_ms,
		  char **ret_error)
{
	for (int before = 0;;) {
		json_auto_t *about = NULL;
		g_autofree char *error = NULL;
		int r = report_ask(a, NULL, question, page, &about, &error);
		if (r < 0 && !is_transient(r)) {
			*ret_error = g_steal_pointer(&error);
			return r;
		}
		if (r < 0 && r != before)
			log_info("%s Waiting.", r == -ENOTCONN ? "profd is not running." : error);
		before = r;

		keep_target(a, question, about);
		json_t *last_slot = json_object_get(about, "last_slot");
		if (json_is_integer(last_slot))
			json_object_set_new(question, "range",
					    json_pack("{sO}", "after_slot", last_slot));
		/* With no events asked for, this returns early only if the reader has gone. */
		if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, interval_ms) > 0)
			return -EPIPE;
	}
}

int live_timeline(const struct arguments *a, char **ret_error)
{
	if (!arguments_get(a, "follow"))
		return report_run(a, ret_error);

	const struct format *format;
	json_auto_t *question = NULL;
	int r, interval_ms;
	if ((r = format_choose(a, &format, ret_error)) < 0 ||
	    (r = question_build(a, format, (int64_t)clock_ns(CLOCK_REALTIME),
				question_default_slots(a), &question, ret_error)) < 0 ||
	    (r = check_can_follow(a, question, ret_error)) < 0 ||
	    (r = check_daemon(a, &interval_ms, ret_error)) < 0)
		return r;
	json_object_set_new(json_object_get(question, "options"), "step", json_string("slot"));
	auto_free(output) out = output_new(STDOUT_FILENO);
	auto_free(page) page = page_new(a, format, PAGE_ENDLESS, out);
	return follow(a, question, page, interval_ms, ret_error);
}

/* Replaces `frame` with a new answer, laid out for the terminal as it is now. */
static int refresh_top(const struct arguments *a, const struct format *format, json_t *question,
		       GString *frame, char **ret_error)
{
	/* The range is computed again on each refresh, so that --last moves with the clock. */
	json_auto_t *fresh = NULL;
	int r = question_build(a, format, (int64_t)clock_ns(CLOCK_REALTIME), TOP_SLOTS, &fresh,
			       ret_error);
	if (r < 0)
		return r;
	json_object_update(question, fresh);

	auto_free(output) out = output_new(STDOUT_FILENO);
	out->fd = OUTPUT_COLLECT;
	g_autofree char *n_rows =
		g_strdup_printf("%d", CLAMP((int)out->height - TOP_OTHER_LINES, 1, TOP_MAX_ROWS));
	json_object_set_new(json_object_get(question, "options"), "rows", json_string(n_rows));
	auto_free(page) page = page_new(a, format, PAGE_SCREEN, out);
	json_auto_t *about = NULL;
	g_autofree char *error = NULL;
	r = report_ask(a, NULL, question, page, &about, &error);
	if (r < 0 && !is_transient(r)) {
		*ret_error = g_steal_pointer(&error);
		return r;
	}
	if (r < 0)
		output_line(out, "yellow", error);
	g_string_assign(frame, out->text->str);
	return 0;
}

static int show_top(const struct arguments *a, const struct format *format, struct screen *screen,
		    char **ret_error)
{
	json_auto_t *question = json_object();
	g_autoptr(GString) frame = g_string_new(NULL);
	for (bool is_held = false; !signals_interrupted();) {
		int r = is_held ? 0 : refresh_top(a, format, question, frame, ret_error);
		const char *hint =
			is_held ? "Held.  space: go on  q: quit" : "space: hold  q: quit";
		if (r < 0 || (r = screen_draw(frame->str, hint, ret_error)) < 0)
			return r;
		char key = screen_wait_key(screen, arguments_get(a, "fleet") ? FLEET_INTERVAL_MS
									     : MAX_INTERVAL_MS);
		if (key == 'q' || key == 'Q')
			return 0;
		is_held ^= key == ' ';
	}
	return -EINTR;
}

int live_top(const struct arguments *a, char **ret_error)
{
	const struct format *format;
	int r = format_choose(a, &format, ret_error), interval_ms;
	if (r < 0)
		return r;
	if (!output_is_screen(STDOUT_FILENO) || !format_is(format, "text") ||
	    arguments_get(a, "output"))
		return report_run_newest(a, TOP_SLOTS, ret_error);
	if ((r = check_daemon(a, &interval_ms, ret_error)) < 0)
		return r;

	struct screen screen;
	screen_enter(&screen);
	r = show_top(a, format, &screen, ret_error);
	screen_leave(&screen);
	return r;
}
