/* Fuzzes the following of generated code, which runs in the daemon itself. */
#include <assert.h>
#include <string.h>

#include "arch/way_out.h"

#define START 0x10000

struct code {
	const uint8_t *bytes;
	size_t size;
};

static size_t read_code(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct code *code = context;
	if (address - START >= code->size)
		return 0;
	size_t left = code->size - (address - START), n = size < left ? size : left;
	memcpy(buffer, code->bytes + (address - START), n);
	return n;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct code code = {data, size};
	for (uint64_t pc = START; pc < START + size; pc += size / 2 + 1) {
		struct unwind_state state = {.pc = pc, .known = size % 2 ? UNWIND_ALL_KNOWN : 0};
		struct way_out found;
		way_out_find(read_code, &code, &state, &found);
		const struct way_exit way = found.exit;
		if (way.kind == WAY_BY_RULE || way.kind == WAY_BY_JUMP)
			assert(way.rule.kind == UNWIND_CFA &&
			       way.rule.cfa_register < N_UNWIND_REGISTERS &&
			       way.rule.ra_place != PLACE_LOST);
		uint64_t target;
		if (way_out_call_ends_at(read_code, &code, pc, &target))
			way_out_of_callee(read_code, &code, target);
	}
	return 0;
}
