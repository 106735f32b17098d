/* Recognises Perl by the symbols that it exports for its modules, stripped or not. */
#include <glib.h>

#include "arch/instruction.h"
#include "arch_registers.h"
#include "elf/file/dynamic.h"
#include "elf/file/segments.h"
#include "runtime/examiner.h"
#include "runtime/perl/perl_facts.h"

#define STATEMENT_BEFORE_STACK 16

enum landmark {
	EVAL,
	VERSION,
	THREAD_KEY,
	GROW_CONTEXTS,
	STATEMENT,
	STACK,
	N_LANDMARKS,
};

static const char *const landmark_names[N_LANDMARKS] = {
	[EVAL] = "Perl_runops_standard", [VERSION] = "PL_version",  [THREAD_KEY] = "PL_thr_key",
	[GROW_CONTEXTS] = "Perl_cxinc",  [STATEMENT] = "PL_curcop", [STACK] = "PL_curstackinfo",
};

/* The first thing that the function reads from its interpreter is the current stack. */
static uint64_t find_stack_offset(const struct segments *segments, const GElf_Sym *grow)
{
	struct instruction i;
	for (uint64_t at = grow->st_value;
	     instruction_decode(segments, at, grow->st_value + MIN(grow->st_size, 256), &i);
	     at += i.length)
		if (i.operation == OP_LOAD && i.from != UNWIND_SP &&
		    i.amount > STATEMENT_BEFORE_STACK)
			return i.amount;
	return 0;
}

static bool examine(Elf *elf, void *ret)
{
	struct dynamic dynamic = dynamic_read(elf);
	GElf_Sym found[N_LANDMARKS];
	dynamic_find(&dynamic, landmark_names, N_LANDMARKS, found);
	uint64_t eval = found[EVAL].st_value;
	struct segments segments;
	if (!eval || !found[VERSION].st_value || segments_init(&segments, elf) < 0)
		return false;
	struct cursor version = segments_at(&segments, found[VERSION].st_value);
	struct perl_facts *facts = ret;
	*facts = (struct perl_facts){cursor_u8(&version), found[THREAD_KEY].st_value != 0,
				     segments_offset(&segments, eval), found[EVAL].st_size};
	if (facts->has_threads) {
		facts->stack = find_stack_offset(&segments, &found[GROW_CONTEXTS]);
		facts->statement = facts->stack - STATEMENT_BEFORE_STACK;
	} else if (found[STACK].st_value && found[STATEMENT].st_value) {
		facts->stack = found[STACK].st_value - eval;
		facts->statement = found[STATEMENT].st_value - eval;
	}
	return true;
}

const struct examiner perl_examiner = {sizeof(struct perl_facts), examine};
