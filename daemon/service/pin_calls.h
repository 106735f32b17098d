/* The methods Pin and Unpin. Each ends the call, once the disk has the change. */
#pragma once

#include "service/server.h"
#include "service/targets.h"

void pin_calls_pin(const struct target *t, struct call *call);
void pin_calls_unpin(const struct target *t, struct call *call);
