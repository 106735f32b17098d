/* A runtime's BPF object, as the build embeds it: NAME_walker is made from bpf/runtime/NAME/. */
#pragma once

#include <stddef.h>

struct walker_object {
	const void *bytes;
	size_t size;
};
