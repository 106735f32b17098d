#include "track/copied_stack.h"

#include "arch_step.h"

struct unwind_memory {
	const struct copied_stack *stack;
};

/* The pages of the copy's ranges lie one after another behind its header, and `readable` has a bit
 * for each page that could be copied. */
const uint8_t *copied_stack_page(const struct copied_stack *stack, uint64_t address)
{
	const struct stack_copy *copy = stack->copy;
	uint64_t first_page = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(copy->ranges); i++) {
		uint64_t in_range = (address - copy->ranges[i].address) / COPY_PAGE_SIZE;
		uint64_t page = first_page + in_range;
		if (in_range < copy->ranges[i].n_pages && page < COPY_MAX_PAGES &&
		    sizeof(*copy) + (page + 1) * COPY_PAGE_SIZE <= stack->size &&
		    copy->readable >> page & 1)
			return (const uint8_t *)(copy + 1) + page * COPY_PAGE_SIZE;
		first_page += copy->ranges[i].n_pages;
	}
	return NULL;
}

bool copied_stack_read(const struct copied_stack *stack, uint64_t address, uint64_t *ret)
{
	const struct stack_copy *copy = stack->copy;
	const uint8_t *page = address % 8 ? NULL : copied_stack_page(stack, address);
	if (page) {
		memcpy(ret, page + address % COPY_PAGE_SIZE, sizeof(*ret));
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(copy->pieces) && address % 8 == 0; i++) {
		const struct copy_piece *piece = &copy->pieces[i];
		if (piece->address && address - piece->address < sizeof(piece->words)) {
			*ret = piece->words[(address - piece->address) / 8];
			return true;
		}
	}
	return false;
}

UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret)
{
	uint64_t word = 0;
	bool is_read = copied_stack_read(memory->stack, address, &word);
	*ret = word;
	return is_read;
}

UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index)
{
	const struct object *o = cells;
	return index < o->n_cells ? &o->cells[index] : NULL;
}

const struct unwind_rule *mapping_rule(const struct mapping *m, uint64_t address)
{
	const struct object *o = mapping_object(m);
	const struct unwind_rule *rule =
		o ? unwind_find_rule(o, 0, address - m->start + m->offset) : NULL;
	return rule && rule->kind != UNWIND_NONE ? rule : NULL;
}

uint64_t copied_stack_return_by_pointer(const struct unwind_state *state)
{
	return unwind_return_by_pointer(state);
}

enum stack_end copied_stack_end(enum unwind_result result)
{
	static const enum stack_end ends[] = {
		[STEP_ROOT] = STACK_WHOLE,
		[STEP_NO_RULE] = STACK_CUT_NO_RULE,
		[STEP_UNREADABLE] = STACK_CUT_UNREADABLE,
	};
	return ends[result];
}

bool copied_stack_step(const struct copied_stack *stack, const struct unwind_rule *rule,
		       struct unwind_state *state, enum stack_end *ret_end)
{
	struct unwind_memory memory = {stack};
	enum unwind_result result = unwind_step(state, &memory, rule);
	if (result != STEP_DONE)
		*ret_end = copied_stack_end(result);
	return result == STEP_DONE;
}

bool mapping_is_root(const struct mapping *m, uint64_t address)
{
	const struct unwind_rule *rule = mapping_rule(m, address);
	return rule && rule->kind == UNWIND_ROOT;
}
