/* Recognises PHP by the symbols that it exports for its extensions, stripped or not. */
#include <glib.h>

#include "arch/instruction.h"
#include "elf/file/dynamic.h"
#include "elf/file/segments.h"
#include "runtime/examiner.h"
#include "runtime/php/php_facts.h"

#define HYBRID_VM 4
#define VERSION_PREFIX "X-Powered-By: PHP/"

enum landmark {
	EVAL,
	GLOBALS,
	GLOBALS_OF_THREAD,
	GENERATOR_CLASS,
	VM_KIND,
	N_LANDMARKS,
};

static const char *const landmark_names[N_LANDMARKS] = {
	[EVAL] = "execute_ex",
	[GLOBALS] = "executor_globals",
	[GLOBALS_OF_THREAD] = "executor_globals_offset",
	[GENERATOR_CLASS] = "zend_ce_generator",
	[VM_KIND] = "zend_vm_kind",
};

static uint64_t find_version(const struct segments *segments)
{
	for (size_t i = 0; i < segments->n_segments; i++) {
		struct cursor c = segments_at(segments, segments->list[i].address);
		const uint8_t *found = cursor_failed(&c)
					       ? NULL
					       : memmem(c.at, cursor_left(&c), VERSION_PREFIX,
							strlen(VERSION_PREFIX));
		const uint8_t *text = found ? found + strlen(VERSION_PREFIX) : c.end;
		if (c.end - text >= 4 && g_ascii_isdigit(text[0]) && text[1] == '.' &&
		    g_ascii_isdigit(text[2]) && text[3] == '.')
			return PHP_VERSION(text[0] - '0', text[2] - '0');
	}
	return 0;
}

/* The function only returns a constant. */
static bool is_hybrid(const struct segments *segments, const GElf_Sym *vm_kind)
{
	struct instruction i;
	for (uint64_t at = vm_kind->st_value;
	     instruction_decode(segments, at, vm_kind->st_value + MIN(vm_kind->st_size, 256), &i);
	     at += i.length)
		if (i.pointer)
			return i.pointer == HYBRID_VM;
	return false;
}

static bool examine(Elf *elf, void *facts)
{
	struct dynamic dynamic = dynamic_read(elf);
	GElf_Sym found[N_LANDMARKS];
	dynamic_find(&dynamic, landmark_names, N_LANDMARKS, found);
	uint64_t eval = found[EVAL].st_value;
	struct segments segments;
	if (!eval || !(found[GLOBALS].st_value || found[GLOBALS_OF_THREAD].st_value) ||
	    segments_init(&segments, elf) < 0)
		return false;
	*(struct php_facts *)facts = (struct php_facts){
		.version = find_version(&segments),
		.is_thread_safe = !found[GLOBALS].st_value,
		.has_registers = is_hybrid(&segments, &found[VM_KIND]),
		.eval_offset = segments_offset(&segments, eval),
		.eval_size = found[EVAL].st_size,
		.globals_from_eval = found[GLOBALS].st_value - eval,
		.generator_class_from_eval = found[GENERATOR_CLASS].st_value - eval,
	};
	return true;
}

const struct examiner php_examiner = {sizeof(struct php_facts), examine};
