#include "runtime/v8/v8_copies.h"

#include "runtime/common/host_stepper.h"

#include "bpf/runtime/v8/step/v8_step.h"

int v8_step_copy(struct scratch *s)
{
	return stepper_step(s);
}
