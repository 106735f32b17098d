/* How fast the timers tick, and for how long.
 *
 * A timer with a fixed period sees a job whose period is a multiple of its own always or never: at
 * 99 Hz, any job that runs once a second. No choice of period is safe from every job, and the
 * kernel cannot vary it from tick to tick. So the period is drawn at random, and drawn again every
 * few seconds. It is always a little too short, and BPF drops the ticks that are too many
 * (bpf/select/thinning.h), so the number of samples does not depend on the draw.
 *
 * A new period costs an interrupt on each CPU. The more CPUs there are, the longer a beat lasts, so
 * that the daemon sends no more of those on a large host than on a small one. */
#pragma once

#include <stdint.h>

struct beat {
	uint64_t period_ns;
	uint32_t ticks_kept; /* In parts of THINNING_ONE. */
	uint64_t length_ns;
};

/* Uses GLib's random numbers. */
struct beat beat_draw(unsigned frequency_hz, unsigned n_cpus);
/* No beat for that frequency ticks faster than this. */
unsigned beat_max_hz(unsigned frequency_hz);
