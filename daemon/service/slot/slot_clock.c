#include "service/slot/slot_clock.h"

#include <glib.h>

#include "base/clock.h"

#define STEP_NS (20 * (int64_t)NSEC_PER_MSEC)

void slot_clock_sync(struct slot_clock *c, uint64_t now_ns, int64_t wall_ns)
{
	int64_t offset_ns = wall_ns - (int64_t)now_ns;
	if (ABS(offset_ns - c->wall_offset_ns) > STEP_NS)
		c->wall_offset_ns = offset_ns;
}

int64_t slot_clock_label(const struct slot_clock *c, uint64_t time_ns)
{
	return (int64_t)time_ns + c->wall_offset_ns;
}

static uint64_t since_boundary(const struct slot_clock *c, uint64_t time_ns)
{
	return (uint64_t)slot_clock_label(c, time_ns) % c->duration_ns;
}

uint64_t slot_clock_previous(const struct slot_clock *c, uint64_t time_ns)
{
	return time_ns - MIN(since_boundary(c, time_ns), time_ns);
}

uint64_t slot_clock_next(const struct slot_clock *c, uint64_t time_ns)
{
	return time_ns + (c->duration_ns - since_boundary(c, time_ns));
}
