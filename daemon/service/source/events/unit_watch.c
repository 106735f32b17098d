#include "service/source/events/unit_watch.h"

#include <glib.h>

#include "base/clock.h"
#include "base/log.h"

#define SYSTEMD "org.freedesktop.systemd1"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define UNITS_PATH SYSTEMD_PATH "/unit"
#define MATCH                                                                             \
	"type='signal',sender='" SYSTEMD "',interface='org.freedesktop.DBus.Properties'," \
	"member='PropertiesChanged',path_namespace='" UNITS_PATH "'"
#define RETRY_NS (10 * NSEC_PER_SEC)
#define MAX_BATCH 4096

static int read_property(sd_bus_message *m, struct unit_news *news)
{
	const char *name;
	int r = sd_bus_message_read(m, "s", &name);
	if (r < 0)
		return r;
	if (g_str_equal(name, "Result"))
		return sd_bus_message_read(m, "v", "s", &news->result);
	/* StateChangeTimestampMonotonic is of no use: it includes the offset of systemd's time
	 * namespace, which we do not know. */
	if (!g_str_equal(name, "StateChangeTimestamp"))
		return sd_bus_message_skip(m, "v");
	uint64_t wall_us = 0;
	r = sd_bus_message_read(m, "v", "t", &wall_us);
	uint64_t age_ns = clock_ns(CLOCK_REALTIME) - wall_us * NSEC_PER_USEC;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	news->state_changed_ns = age_ns < now_ns ? now_ns - age_ns : 0;
	return r;
}

static int on_signal(sd_bus_message *m, void *watch, sd_bus_error *error)
{
	struct unit_watch *w = watch;
	g_autofree char *unit = NULL;
	/* Accept only broadcasts. The bus checks their sender, but anyone may send a signal
	 * directly to us. */
	if (sd_bus_message_get_destination(m) ||
	    sd_bus_path_decode(sd_bus_message_get_path(m), UNITS_PATH, &unit) <= 0)
		return 0;

	struct unit_news news = {.unit = unit};
	int r = sd_bus_message_skip(m, "s");
	if (r >= 0)
		r = sd_bus_message_enter_container(m, 'a', "{sv}");
	while (r >= 0 && sd_bus_message_enter_container(m, 'e', "sv") > 0)
		if ((r = read_property(m, &news)) >= 0)
			r = sd_bus_message_exit_container(m);
	if (r >= 0)
		w->on_news(w->context, &news);
	return 0;
}

static int on_subscribed(sd_bus_message *m, void *watch, sd_bus_error *error)
{
	((struct unit_watch *)watch)->is_subscribed = true;
	return 0;
}

static void connect_bus(struct unit_watch *w)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if ((w->bus && sd_bus_is_open(w->bus) > 0) ||
	    (w->tried_ns && now_ns < w->tried_ns + RETRY_NS))
		return;
	unit_watch_clear(w);
	w->tried_ns = now_ns;
	/* systemd announces nothing until somebody subscribes. */
	int r = sd_bus_open_system(&w->bus);
	if (r < 0 || (r = sd_bus_attach_event(w->bus, w->event, SD_EVENT_PRIORITY_NORMAL)) < 0 ||
	    (r = sd_bus_add_match_async(w->bus, NULL, MATCH, on_signal, NULL, w)) < 0 ||
	    (r = sd_bus_call_method_async(w->bus, NULL, SYSTEMD, SYSTEMD_PATH, SYSTEMD ".Manager",
					  "Subscribe", on_subscribed, w, NULL)) < 0) {
		log_debug("Cannot listen for units that fail: %s", g_strerror(-r));
		unit_watch_clear(w);
	}
}

void unit_watch_start(struct unit_watch *w, bool is_polled)
{
	connect_bus(w);
	/* Connecting takes several exchanges, which should not take a slot each. */
	if (w->is_subscribed && is_polled)
		sd_bus_detach_event(w->bus);
	else if (w->bus && !sd_bus_get_event(w->bus))
		sd_bus_attach_event(w->bus, w->event, SD_EVENT_PRIORITY_NORMAL);
}

void unit_watch_read(struct unit_watch *w)
{
	for (int n = 0; w->bus && n < MAX_BATCH && sd_bus_process(w->bus, NULL) > 0; n++)
		continue;
}

void unit_watch_clear(struct unit_watch *w)
{
	/* A connection that was working may be made again at once. */
	if (w->is_subscribed)
		w->tried_ns = 0;
	w->is_subscribed = false;
	w->bus = sd_bus_close_unref(w->bus);
}
