/* Listens to what systemd announces about units. Asking would not do: a unit that restarts by
 * itself shows its failure for a tenth of a second. Nothing here blocks. */
#pragma once

#include <stdint.h>
#include <systemd/sd-bus.h>

/* One announcement. Each has one of the two fields. */
struct unit_news {
	const char *unit;
	const char *result;        /* Or NULL. */
	uint64_t state_changed_ns; /* Monotonic; or 0. */
};

struct unit_watch {
	sd_event *event;
	void (*on_news)(void *context, const struct unit_news *news);
	void *context;
	sd_bus *bus;
	uint64_t tried_ns;
};

/* Connects, unless it is connected or has tried lately. The struct must not move after that. */
void unit_watch_start(struct unit_watch *w);
void unit_watch_clear(struct unit_watch *w);
