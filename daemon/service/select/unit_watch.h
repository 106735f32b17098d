/* Listens to systemd's D-Bus signals about units, to notice when a unit fails. Polling would miss
 * failures: a unit that restarts automatically shows its failure for only a tenth of a second.
 * Nothing here blocks. */
#pragma once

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
};

/* Connects to the bus, unless it is connected already or has tried recently. The struct must not
 * move afterwards. */
void unit_watch_start(struct unit_watch *w);
void unit_watch_clear(struct unit_watch *w);
