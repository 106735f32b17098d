/* Steps from one of HotSpot's frames to its caller. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_code.h"

SHARED_INLINE enum unwind_result stepper_step(struct scratch *s)
{
	return STEP_DECLINED;
}
