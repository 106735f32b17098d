/* A translation is a list of instructions, each an opcode and some varints. The first instruction
 * may point back to an earlier translation, the basis. A run of instructions that are the same as
 * the basis has at the same places is then replaced by its length. */
#include "runtime/v8/code/v8_translation.h"

/* The opcodes begin with two for the interpreter's frames, and two for frames of builtins, which
 * also count as JavaScript. The last opcode is the long form of a run. */
#define N_INTERPRETED_OPCODES 2
#define N_JAVASCRIPT_OPCODES 4

struct instruction {
	unsigned opcode;
	uint64_t operands[3];
};

/* A byte beyond the opcodes is the short form of a run, and is returned as the long form. */
static struct instruction read_instruction(const char *counts, unsigned n_opcodes, struct cursor *c)
{
	struct instruction in = {cursor_u8(c)};
	if (in.opcode >= n_opcodes)
		return (struct instruction){n_opcodes - 1, {in.opcode - n_opcodes}};
	for (int i = 0; i < counts[in.opcode] - '0'; i++) {
		uint64_t operand = cursor_varint(c);
		if (i < (int)G_N_ELEMENTS(in.operands))
			in.operands[i] = operand;
	}
	return in;
}

/* The lowest bit is the sign, and the rest is the magnitude. */
static int32_t to_signed(uint64_t operand)
{
	int32_t magnitude = (int32_t)(operand >> 1 & INT32_MAX);
	return operand & 1 ? -magnitude : magnitude;
}

uint32_t v8_translation_read(struct v8_translations *all, uint64_t index,
			     struct v8_translated_frame frames[static V8_MAX_TRANSLATED_FRAMES])
{
	const char *counts = all->format->translation_operands;
	unsigned n_opcodes = strlen(counts);
	struct cursor own = all->bytes, basis = all->bytes;
	if (!cursor_bytes(&own, index))
		return 0;
	struct instruction begin = read_instruction(counts, n_opcodes, &own);
	int32_t n_left = to_signed(begin.operands[2]);
	if (begin.operands[0] > index || n_left > V8_MAX_TRANSLATED_FRAMES)
		return 0;
	cursor_bytes(&basis, index - begin.operands[0]);
	read_instruction(counts, n_opcodes, &basis);

	uint32_t n_frames = 0;
	for (uint64_t run = 0; n_left > 0; all->n_steps_left--) {
		/* The basis may end sooner than this translation, which matters only in a run. */
		struct instruction in, same = read_instruction(counts, n_opcodes, &basis);
		if (!run &&
		    (in = read_instruction(counts, n_opcodes, &own)).opcode == n_opcodes - 1)
			run = MAX(in.operands[0], 1);
		if (cursor_failed(&own) || (run && cursor_failed(&basis)) || !all->n_steps_left)
			return 0;
		if (run) {
			in = same;
			run--;
		}
		if (in.opcode < N_INTERPRETED_OPCODES)
			frames[n_frames++] = (struct v8_translated_frame){
				to_signed(in.operands[0]), to_signed(in.operands[1])};
		n_left -= in.opcode < N_JAVASCRIPT_OPCODES;
	}
	return n_frames;
}
