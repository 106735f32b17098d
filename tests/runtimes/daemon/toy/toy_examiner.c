/* Recognises the toy interpreter by two symbols that it exports. */
#include "runtime/examiner.h"
#include "tests/runtimes/daemon/exported.h"
#include "tests/runtimes/daemon/toy/toy_facts.h"

static bool examine(Elf *elf, void *facts)
{
	struct dynamic dynamic = dynamic_read(elf);
	GElf_Sym eval, current;
	struct segments segments;
	if (!find_exported(&dynamic, "toy_eval", &eval) ||
	    !find_exported(&dynamic, "toy_current", &current) || segments_init(&segments, elf) < 0)
		return false;
	*(struct toy_facts *)facts =
		(struct toy_facts){segments_offset(&segments, eval.st_value), eval.st_size,
				   current.st_value - eval.st_value};
	return true;
}

const struct examiner toy_examiner = {sizeof(struct toy_facts), examine};
