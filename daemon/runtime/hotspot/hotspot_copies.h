/* HotSpot's step, compiled into the daemon for copied stacks (runtime/common/host_stepper.h). */
#pragma once

struct scratch;

int hotspot_step_copy(struct scratch *s);
