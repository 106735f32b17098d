/* The loaded BPF program. Everything in kernel/ belongs to the event loop's thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "bpf/shared/control.h"

struct program {
	struct profd_bpf *bpf;   /* Only kernel/ looks inside. */
	struct control *control; /* Mapped: BPF sees a change at once. */
	uint64_t map_bytes;      /* Without the arenas. */
	bool has_walker[MAX_RUNTIMES];
};

/* Checks the host and loads the program, which does nothing until timers or hooks run it. On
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

/* "name", "name [module]", or NULL if the kernel has no symbol there. Valid until the next call. */
const char *program_kernel_name(struct program *p, uint64_t address);

struct bpf_map;
/* What the kernel itself says that a map takes. */
uint64_t program_map_bytes(const struct bpf_map *map);
