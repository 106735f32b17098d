/* Decodes instructions with Zydis. */
#include "arch/instruction.h"

#include <Zydis/Zydis.h>
#include <glib.h>

#include "arch_registers.h"
#include "bpf/shared/unwind_table.h"
#include "elf/file/segments.h"

static int whole_register(ZydisRegister r)
{
	/* The processor numbers the first eight differently from DWARF. */
	static const int first[] = {UNWIND_AX, UNWIND_CX, UNWIND_DX, UNWIND_BX,
				    UNWIND_SP, UNWIND_FP, UNWIND_SI, UNWIND_DI};
	if (r < ZYDIS_REGISTER_RAX || r > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	int number = (int)r - ZYDIS_REGISTER_RAX;
	return number < 8 ? first[number] : number;
}

static int register_operand(const ZydisDecodedOperand *o)
{
	return o->type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(o->reg.value) : NO_REGISTER;
}

/* Returns the 64-bit register of which the operand is all or a part, or NO_REGISTER. */
static int enclosing_register(const ZydisDecodedOperand *o)
{
	if (o->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return NO_REGISTER;
	return whole_register(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, o->reg.value));
}

/* The register in a memory operand of the form "register plus constant". */
static int base_register(const ZydisDecodedOperand *o)
{
	if (o->type != ZYDIS_OPERAND_TYPE_MEMORY || o->mem.index != ZYDIS_REGISTER_NONE)
		return NO_REGISTER;
	return whole_register(o->mem.base);
}

static bool is_global(const ZydisDecodedOperand *o)
{
	return o->type == ZYDIS_OPERAND_TYPE_MEMORY && o->mem.base == ZYDIS_REGISTER_RIP;
}

static void set_transfer(struct instruction *i, enum operation operation, int to, int from,
			 int64_t amount)
{
	if (to == NO_REGISTER || from == NO_REGISTER)
		return;
	i->operation = operation;
	i->to = to;
	i->from = from;
	i->amount = amount;
}

static void classify_move(struct instruction *i, const ZydisDecodedOperand *a,
			  const ZydisDecodedOperand *b)
{
	if (b->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		i->pointer = b->imm.value.u;
	else if (b->type == ZYDIS_OPERAND_TYPE_MEMORY)
		set_transfer(i, OP_LOAD, register_operand(a), base_register(b), b->mem.disp.value);
	else if (a->type == ZYDIS_OPERAND_TYPE_MEMORY)
		set_transfer(i, OP_STORE, base_register(a), register_operand(b), a->mem.disp.value);
	else
		set_transfer(i, OP_COPY, register_operand(a), register_operand(b), 0);
}

static void classify(struct instruction *i, const ZydisDecodedInstruction *d,
		     const ZydisDecodedOperand *operands, uint64_t next)
{
	const ZydisDecodedOperand *a = &operands[0], *b = &operands[1];
	switch (d->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		i->operation = OP_NOP;
		i->is_padding = true;
		break;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		i->operation = d->operand_width == 64 ? OP_PUSH : OP_OTHER;
		i->from = d->operand_count_visible ? register_operand(a) : NO_REGISTER;
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		i->operation = d->operand_width == 64 ? OP_POP : OP_OTHER;
		i->to = d->operand_count_visible ? register_operand(a) : NO_REGISTER;
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (b->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			set_transfer(i, OP_COPY, register_operand(a), register_operand(a),
				     d->mnemonic == ZYDIS_MNEMONIC_ADD ? b->imm.value.s
								       : -b->imm.value.s);
		else
			set_transfer(i, d->mnemonic == ZYDIS_MNEMONIC_ADD ? OP_ADD : OP_SUBTRACT,
				     register_operand(a), register_operand(b), 0);
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (is_global(b))
			i->pointer = next + b->mem.disp.value;
		set_transfer(i, OP_COPY, register_operand(a), base_register(b), b->mem.disp.value);
		break;
	case ZYDIS_MNEMONIC_MOV:
		classify_move(i, a, b);
		break;
	case ZYDIS_MNEMONIC_XOR:
		if (a->size >= 32 && enclosing_register(a) == enclosing_register(b))
			set_transfer(i, OP_CLEAR, enclosing_register(a), enclosing_register(b), 0);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		i->operation = OP_LEAVE;
		break;
	case ZYDIS_MNEMONIC_SYSCALL:
		i->operation = OP_SYSCALL;
		break;
	case ZYDIS_MNEMONIC_CALL:
		i->operation = OP_CALL;
		break;
	case ZYDIS_MNEMONIC_JMP:
		i->operation = OP_JUMP;
		break;
	case ZYDIS_MNEMONIC_RET:
		i->operation = OP_RETURN;
		break;
	case ZYDIS_MNEMONIC_INT3:
		i->is_padding = true;
		/* fallthrough */
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		i->operation = OP_TRAP;
		break;
	default:
		if (d->meta.category == ZYDIS_CATEGORY_COND_BR)
			i->operation = OP_BRANCH;
	}
}

bool instruction_decode(const struct segments *segments, uint64_t address, uint64_t limit,
			struct instruction *ret)
{
	struct cursor c = segments_at(segments, address);
	ZydisDecoder decoder;
	ZydisDecodedInstruction d;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (cursor_failed(&c) || limit <= address ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(
		    &decoder, c.at, MIN(cursor_left(&c), limit - address), &d, operands)))
		return false;

	*ret = (struct instruction){
		.length = d.length,
		.to = NO_REGISTER,
		.from = NO_REGISTER,
		.read_base = NO_REGISTER,
		.reads_global = is_global(&operands[0]),
	};
	for (size_t n = 0; n < d.operand_count; n++) {
		const ZydisDecodedOperand *o = &operands[n];
		int number = enclosing_register(o);
		if (number != NO_REGISTER && o->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			ret->written |= 1U << number;
		if (o->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && o->imm.is_relative)
			ret->target = address + d.length + o->imm.value.u;
		if (is_global(o))
			ret->global = address + d.length + o->mem.disp.value;
		if (o->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !o->imm.is_relative)
			ret->constant = o->imm.value.u;
		if (n < d.operand_count_visible && o->actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
		    base_register(o) != NO_REGISTER) {
			ret->read_base = base_register(o);
			ret->read_offset = (int32_t)o->mem.disp.value;
		}
		if (n < d.operand_count_visible && o->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    base_register(o) != NO_REGISTER) {
			ret->n_stored = MIN(o->size / 8, UINT8_MAX);
			ret->stored_base = (int8_t)base_register(o);
			ret->stored_offset = (int32_t)o->mem.disp.value;
		}
	}
	classify(ret, &d, operands, address + d.length);
	return true;
}

bool instruction_switches_stack(const struct instruction *i)
{
	if (!(i->written & 1U << UNWIND_SP))
		return false;
	if (i->operation == OP_COPY)
		return i->from != UNWIND_SP;
	return i->operation == OP_LOAD || i->operation == OP_ADD || i->operation == OP_SUBTRACT ||
	       i->operation == OP_OTHER;
}

bool instruction_is_filler(const struct segments *segments, uint64_t address)
{
	struct cursor c = segments_at(segments, address);
	return cursor_left(&c) && cursor_u8(&c) == 0;
}
