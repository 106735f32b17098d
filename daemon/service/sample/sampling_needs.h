/* What one target needs from the kernel: samples, hooks and off-CPU tracking. The sources run only
 * what all targets together need, so with no target nothing of ours runs in the kernel. */
#pragma once

#include "config/settings.h"

struct sampling_needs {
	unsigned frequency_hz; /* 0: no samples. */
	enum unwind_mode unwind;
	unsigned hooks; /* enum program_hooks */
	/* Whether to record off-CPU time as well. */
	bool wall;
};
