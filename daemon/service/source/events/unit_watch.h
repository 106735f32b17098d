/* Listens to systemd's D-Bus signals about units, to notice when a unit fails. Polling would miss
 * failures: a unit that restarts automatically shows its failure for only a tenth of a second.
 * The bus cannot filter by a property's value, so every change of every unit arrives. To spare the
 * daemon a wake-up for each, the owner can read them in batches. Nothing here blocks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-bus.h>

/* One signal about a unit. It carries either `result` or `state_changed_ns`. */
struct unit_news {
	const char *unit;
	const char *result;        /* The unit's Result property, or NULL. */
	uint64_t state_changed_ns; /* The monotonic time of the last state change, or 0. */
};

struct unit_watch {
	sd_event *event;
	void (*on_news)(void *context, const struct unit_news *news);
	void *context;
	sd_bus *bus;
	uint64_t tried_ns;
	bool is_subscribed;
};

/* Connects to the bus, unless it is connected already or has tried recently. The struct must not
 * move afterwards. If `is_polled`, signals do not wake the event loop, and wait for
 * unit_watch_read(). */
void unit_watch_start(struct unit_watch *w, bool is_polled);
/* Passes on the signals that have arrived. */
void unit_watch_read(struct unit_watch *w);
void unit_watch_clear(struct unit_watch *w);
