/* Looks for the bytes of jumps with a 32-bit distance. Maglev puts tables among its instructions,
 * which would lead a disassembler astray, and other bytes rarely have a target within the code. */
#include "runtime/v8/code/v8_jumps.h"

GArray *v8_jumps_find(struct cursor instructions, uint32_t size)
{
	GArray *jumps = g_array_new(FALSE, FALSE, sizeof(struct v8_jump));
	uint8_t before = 0;
	for (uint32_t end = 5; cursor_left(&instructions) >= 5; end++) {
		uint8_t opcode = cursor_u8(&instructions);
		bool is_conditional = before == 0x0f && (opcode & 0xf0) == 0x80;
		before = opcode;
		if (!is_conditional && opcode != 0xe9)
			continue;
		struct cursor distance = instructions;
		struct v8_jump jump = {end, end + cursor_u32(&distance), is_conditional};
		if (jump.target < size)
			g_array_append_val(jumps, jump);
	}
	return jumps;
}
