/* Recognises CRuby by the symbols that it exports. It exports little of what the walker needs, and
 * offsets that lie deep in its structs change between patch releases. So those are taken from the
 * instructions of small functions that it does export. */
#include <glib.h>

#include "arch/instruction.h"
#include "arch_registers.h"
#include "elf/file/dynamic.h"
#include "elf/file/segments.h"
#include "elf/unwind/functions.h"
#include "runtime/examiner.h"
#include "runtime/ruby/ruby_facts.h"

#define MAX_FUNCTION_BYTES 2048
#define MIN_DEEP_OFFSET 64

enum landmark {
	VERSION,
	EVAL,
	EVAL_MAIN,
	ID_TO_STRING,
	DURING_GC,
	HAS_LOCK,
	SHAPE_BY_ID,
	N_LANDMARKS,
};

static const char *const landmark_names[N_LANDMARKS] = {
	[VERSION] = "ruby_api_version",
	[EVAL] = "rb_vm_exec",
	[EVAL_MAIN] = "rb_iseq_eval_main",
	[ID_TO_STRING] = "rb_id2str",
	[DURING_GC] = "rb_during_gc",
	[HAS_LOCK] = "ruby_thread_has_gvl_p",
	[SHAPE_BY_ID] = "rb_shape_get_shape_by_id",
};

struct code {
	struct segments segments;
	GArray *functions; /* struct unwind_function */
};

/* Returns the function that starts at that address, or an empty one. */
static struct unwind_function function_at(const struct code *code, uint64_t address)
{
	for (guint n = 0; address && n < code->functions->len; n++)
		if (g_array_index(code->functions, struct unwind_function, n).start == address)
			return g_array_index(code->functions, struct unwind_function, n);
	return (struct unwind_function){0};
}

/* Returns an array of struct instruction. */
static GArray *decode_function(const struct code *code, uint64_t address)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct instruction));
	uint64_t end = MIN(function_at(code, address).end, address + MAX_FUNCTION_BYTES);
	for (struct instruction i; instruction_decode(&code->segments, address, end, &i);
	     address += i.length)
		g_array_append_val(all, i);
	return all;
}

#define foreach_instruction(i, array)                                                        \
	for (const struct instruction *(i) = (const void *)(array)->data;                    \
	     (array)->len && (i) < (const struct instruction *)(array)->data + (array)->len; \
	     (i)++)

/* Returns the function that the one at `address` ends by jumping to, or 0. */
static uint64_t find_tail_call(const struct code *code, uint64_t address)
{
	g_autoptr(GArray) instructions = decode_function(code, address);
	foreach_instruction(i, instructions)
		if (i->operation == OP_JUMP && function_at(code, i->target).start)
			return i->target;
	return 0;
}

/* The code that spells an id reads the number of symbols, and then the table, in one struct. */
static uint64_t find_symbols_in(const struct code *code, uint64_t function)
{
	g_autoptr(GArray) instructions = decode_function(code, function);
	foreach_instruction(count, instructions)
		foreach_instruction(table, instructions)
			if (count->global && table->global == count->global + RUBY_SYMBOLS_TABLE)
				return count->global;
	return 0;
}

static uint64_t find_symbols(const struct code *code, uint64_t id_to_string)
{
	uint64_t found = find_symbols_in(code, id_to_string);
	g_autoptr(GArray) instructions = decode_function(code, id_to_string);
	foreach_instruction(i, instructions)
		if (!found && i->target)
			found = find_symbols_in(code, i->target);
	return found;
}

static bool reads_struct(const struct instruction *i)
{
	return i->read_base != NO_REGISTER && i->read_base != UNWIND_SP && i->operation != OP_NOP &&
	       i->read_offset >= 0 && i->read_offset <= UINT16_MAX;
}

/* The function follows pointers from a global, and shifts what it finds. */
static struct ruby_collector find_collector(const struct code *code, uint64_t during_gc)
{
	struct ruby_collector c = {0};
	g_autoptr(GArray) instructions = decode_function(code, during_gc);
	foreach_instruction(i, instructions) {
		if (i->operation == OP_CALL || i->operation == OP_RETURN)
			break;
		if (c.n_hops && i->constant < 8 && 1 << i->constant == RUBY_GC_IS_RUNNING)
			return c;
		if (!c.start && i->global) {
			c.start = i->global;
			c.n_hops = !i->pointer;
		} else if (c.start && reads_struct(i) && c.n_hops < RUBY_MAX_HOPS) {
			c.offsets[c.n_hops++] = i->read_offset;
		}
	}
	return (struct ruby_collector){0};
}

/* Returns the offset of the last field deep in a struct that the function reads, or 0. */
static uint32_t find_deep_field(const struct code *code, uint64_t function)
{
	uint32_t offset = 0;
	g_autoptr(GArray) instructions = decode_function(code, function);
	foreach_instruction(i, instructions)
		if (reads_struct(i) && i->read_offset >= MIN_DEEP_OFFSET)
			offset = i->read_offset;
	return offset;
}

static bool examine(Elf *elf, void *ret)
{
	struct dynamic dynamic = dynamic_read(elf);
	GElf_Sym found[N_LANDMARKS];
	dynamic_find(&dynamic, landmark_names, N_LANDMARKS, found);
	struct code code;
	if (!found[VERSION].st_value || !found[ID_TO_STRING].st_value ||
	    segments_init(&code.segments, elf) < 0)
		return false;
	struct ruby_facts *facts = ret;
	struct cursor version = segments_at(&code.segments, found[VERSION].st_value);
	facts->major = cursor_u32(&version);
	facts->minor = cursor_u32(&version);

	g_autoptr(GArray) functions = code.functions = unwind_functions(elf, NULL);
	struct unwind_function eval = function_at(
		&code, found[EVAL].st_value ?: find_tail_call(&code, found[EVAL_MAIN].st_value));
	uint64_t symbols = find_symbols(&code, found[ID_TO_STRING].st_value);
	facts->eval_offset = eval.start ? segments_offset(&code.segments, eval.start) : 0;
	facts->eval_size = eval.end - eval.start;
	facts->symbols_from_eval = symbols ? symbols - eval.start : 0;
	facts->vm_shapes = find_deep_field(&code, found[SHAPE_BY_ID].st_value);

	struct ruby_collector collector = find_collector(&code, found[DURING_GC].st_value);
	collector.thread_region = find_deep_field(&code, found[HAS_LOCK].st_value);
	if (collector.start && collector.thread_region) {
		collector.start -= eval.start;
		facts->collector = collector;
	}
	return true;
}

const struct examiner ruby_examiner = {sizeof(struct ruby_facts), examine};
