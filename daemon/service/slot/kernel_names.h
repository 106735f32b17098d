/* Remembers the names of kernel addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_name {
	const char *name;   /* NULL if the kernel has none. */
	const char *module; /* "" for the kernel proper. */
	bool lasts;         /* No other code can get the address. */
};

/* Gives "name", "name [module]" or NULL. */
typedef const char *kernel_names_fn(void *context, uint64_t address);

struct kernel_names;

struct kernel_names *kernel_names_new(kernel_names_fn *look_up, void *context);
void kernel_names_free(struct kernel_names *k);

/* Valid until the next call. */
const struct kernel_name *kernel_names_find(struct kernel_names *k, uint64_t address);
/* Forgets modules and BPF programs, whose addresses others may have by now. */
void kernel_names_expire(struct kernel_names *k);
