/* The kinds of sample that a slot holds. The numbers are stored: add at the end, never renumber. */
#pragma once

enum sample_kind {
	SAMPLE_CPU,  /* Time on a CPU. The weight is in nanoseconds. */
	SAMPLE_WAIT, /* Off-CPU time. The weight is in nanoseconds. */
	N_SAMPLE_KINDS,
};
