/* Reads vmStructs, the tables in which HotSpot describes its own C++ classes to debuggers. Parts of
 * them are filled in when the library is loaded, so they are read from the process and not from the
 * file. They may be hostile: rows and names are bounded, and no value is checked here. */
#pragma once

#include "base/cleanup.h"
#include "runtime/hotspot/jvm/hotspot_facts.h"
#include "runtime/hotspot/jvm/jvm_memory.h"

struct vm_entry {
	uint64_t value;
	/* The bytes that a field takes, if it is an address or a common integer; otherwise 0. */
	uint8_t width;
};

struct vm_structs;

/* Returns as much as can be read. `anchor` is the anchor's address in the process. */
struct vm_structs *vm_structs_read(struct jvm_memory *m, const struct hotspot_facts *facts,
				   uint64_t anchor);
void vm_structs_free(struct vm_structs *v);
DEFINE_AUTO_FREE(vm_structs)

/* Finds the first of several names that are separated by '|', or returns NULL. The value for
 * "Class::field" is its offset, or its address if it is static; for "sizeof Class" the size; for
 * "const NAME" an integer constant; and for "-XX:NAME" the address of a flag's value, if NAME
 * begins with "Use" or "Z". */
const struct vm_entry *vm_structs_find(const struct vm_structs *v, const char *names);
