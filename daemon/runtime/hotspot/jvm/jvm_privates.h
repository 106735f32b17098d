/* Adds to a JVM's description what only its symbol table leads to. All of it is optional. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_records.h"
#include "runtime/hotspot/jvm/vm_structs.h"

void jvm_privates_find(const struct vm_structs *v, struct jvm_memory *m,
		       const struct hotspot_facts *facts, uint64_t anchor,
		       struct hotspot_process *p);
