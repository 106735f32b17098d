/* What profd-elf finds out about a file that holds CRuby. */
#pragma once

#include <stdint.h>

#include "bpf/runtime/ruby/ruby_records.h"

/* Addresses are given less that of the evaluator, and are 0 if they were not found. */
struct ruby_facts {
	uint32_t major, minor;
	uint64_t eval_offset, eval_size; /* Of rb_vm_exec() in the file. */
	uint64_t symbols_from_eval;
	struct ruby_collector collector;
	uint64_t vm_shapes; /* See struct ruby_layout. */
};
