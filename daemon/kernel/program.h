/* Loads the sampling program (bpf/profd.bpf.c) and attaches its hooks. Unless its header says
 * otherwise, code in kernel/ may be called only from the event loop's thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "bpf/shared/control.h"

struct program {
	struct profd_bpf *bpf;   /* Only kernel/ looks inside. */
	struct control *control; /* Shared memory: BPF sees a change at once. */
	/* walkers_load() changes these two, on any thread. */
	_Atomic uint64_t map_bytes; /* The memory of the maps, not counting the arenas. */
	_Atomic bool has_walker[MAX_RUNTIMES];
	uint16_t n_matches[MAX_TARGETS]; /* See selectors_add_match(). */
};

/* Loads the program, which does nothing until timers or hooks run it. On
 * failure *ret_error names the cause and the remedy; the caller g_free()s it. */
int program_load(uint64_t memory_limit_bytes, struct program **ret, char **ret_error);
void program_free(struct program *p);
DEFINE_AUTO_FREE(program)

/* Hooks run for every process on the host, so each is attached only while a target needs it. */
enum program_hooks {
	HOOKS_MAPPINGS = 1 << 0,
	HOOKS_MEMBERS = 1 << 1,
	HOOKS_CGROUPS = 1 << 2,
	HOOKS_DEATHS = 1 << 3,
};
int program_set_hooks(struct program *p, unsigned hooks);

/* Returns the symbol at a kernel address as "name" or "name [module]", or NULL if there is none.
 * The result is valid until the next call. */
const char *program_kernel_name(struct program *p, uint64_t address);

struct bpf_map;
/* Returns the memory that a map takes, as the kernel reports it. */
uint64_t program_map_bytes(const struct bpf_map *map);
