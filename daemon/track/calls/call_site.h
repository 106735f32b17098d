/* The records in which profd-elf reports where a probe can count calls. All positions in them are
 * offsets in the ELF file. */
#pragma once

#include <stdint.h>

enum call_site_kind {
	SITE_EMULATED, /* The kernel emulates the probed instruction, so a hit takes one trap. */
	SITE_STEPPED,  /* The kernel single-steps a copy of the instruction, and traps again. */
	/* Functions of the remaining kinds get no probe. */
	SITE_LOOP, /* The function jumps back to its first instruction. */
	/* It is an indirect function's resolver, which only chooses the real code. */
	SITE_RESOLVER,
	SITE_UNSAFE,  /* The kernel refuses or misreads the function's first instructions. */
	SITE_UNKNOWN, /* There is no instruction there. */
	N_SITE_KINDS,
};

struct call_site {
	uint64_t entry, probe;
	uint64_t kind; /* enum call_site_kind */
};

struct static_probe {
	uint64_t probe, semaphore;
	/* Which words of struct pt_regs hold the first two arguments. */
	uint32_t argument_words[2];
};
