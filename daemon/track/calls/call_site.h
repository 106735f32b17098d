/* What profd-elf finds out about where a probe can count calls. Offsets are in the file. */
#pragma once

#include <stdint.h>

enum call_site_kind {
	SITE_EMULATED, /* The kernel does the instruction's work itself, in the one trap. */
	SITE_STEPPED,  /* It runs a copy of the instruction, and traps again. */
	/* The rest get no probe. */
	SITE_LOOP,     /* The function jumps back to its first instruction. */
	SITE_RESOLVER, /* It only chooses the function that bears its name. */
	SITE_UNSAFE,   /* The kernel refuses or mistakes the instructions at its start. */
	SITE_UNKNOWN,  /* There is no instruction there. */
	N_SITE_KINDS,
};

struct call_site {
	uint64_t entry, probe;
	uint64_t kind; /* enum call_site_kind */
};

struct static_probe {
	uint64_t probe, semaphore;
	uint32_t argument_words[2]; /* Where in struct pt_regs its first arguments are. */
};
