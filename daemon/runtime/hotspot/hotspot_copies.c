#include "runtime/hotspot/hotspot_copies.h"

#include "runtime/common/host_stepper.h"

#include "bpf/runtime/hotspot/hotspot_step.h"

int hotspot_step_copy(struct scratch *s)
{
	return stepper_step(s);
}
