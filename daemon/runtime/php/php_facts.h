/* What profd-elf finds out about a file that holds PHP. */
#pragma once

#include <stdint.h>

#define PHP_VERSION(major, minor) ((major)*100 + (minor))

struct php_facts {
	uint64_t version; /* By PHP_VERSION(), or 0 if it is not known. */
	uint64_t is_thread_safe;
	uint64_t has_registers;          /* See struct php_process. */
	uint64_t eval_offset, eval_size; /* Of execute_ex() in the file. */
	/* The addresses of executor_globals and zend_ce_generator, less that of execute_ex(). */
	uint64_t globals_from_eval, generator_class_from_eval;
};
