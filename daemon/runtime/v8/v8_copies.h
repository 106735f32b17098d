/* V8's step, compiled into the daemon for copied stacks (runtime/common/host_stepper.h). */
#pragma once

struct scratch;

int v8_step_copy(struct scratch *s);
