/* A cache of the symbol names of kernel addresses. Names in the kernel proper stay valid. Those in
 * modules and BPF programs are expired regularly, because such code can be unloaded and its
 * addresses reused. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_name {
	const char *name;   /* NULL if the kernel has none. */
	const char *module; /* "" for the kernel proper. */
	bool lasts;         /* The address can never be reused for other code. */
};

/* Looks up an address. Returns "name", "name [module]" or NULL. */
typedef const char *kernel_names_fn(void *context, uint64_t address);

struct kernel_names;

struct kernel_names *kernel_names_new(kernel_names_fn *look_up, void *context);
void kernel_names_free(struct kernel_names *k);

/* The result is valid until the next call on the cache. */
const struct kernel_name *kernel_names_find(struct kernel_names *k, uint64_t address);
/* Evicts the names in modules and BPF programs, and the addresses that had no name. */
void kernel_names_expire(struct kernel_names *k);
