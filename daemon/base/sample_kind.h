/* The kinds of sample that a slot holds. The numbers are stored: add at the end, never renumber. */
#pragma once

enum sample_kind {
	SAMPLE_CPU,  /* Its weight is in nanoseconds. */
	SAMPLE_WAIT, /* Likewise. */
	N_SAMPLE_KINDS,
};
