/* What one target needs of the kernel. The sources run just what all targets together need, so with
 * no target nothing of ours runs there. */
#pragma once

#include "config/settings.h"

struct sampling_needs {
	unsigned frequency_hz; /* 0: no samples. */
	enum unwind_mode unwind;
	unsigned hooks; /* enum program_hooks */
	bool wall;
};
