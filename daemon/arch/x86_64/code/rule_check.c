/* Compares the rules of a function with its instructions, one after the other. Each instruction
 * that changes the register from which the CFA is found must change the rule to match.
 *
 * Decoding all code would make a large table take several times as long, and compilers are right.
 * So only what looks written by hand is read in full: a function that has a single rule, or one
 * that loads its CFA from the stack. Of the others only the prologue is read, which is where a
 * missing directive first shows. */
#include "arch/rule_check.h"

#include "arch/x86_64/code/decoder.h"
#include "elf/unwind/rows.h"

#define PROLOGUE_BYTES 24

struct rule_check {
	struct decoder *decoder;
	uint64_t read_to; /* No code is read twice, however many functions claim it. */
};

struct rule_check *rule_check_new(const struct segments *segments)
{
	struct rule_check *check = g_new0(struct rule_check, 1);
	check->decoder = decoder_new(segments);
	return check;
}

void rule_check_free(struct rule_check *check)
{
	if (!check)
		return;
	decoder_free(check->decoder);
	g_free(check);
}

static bool is_plain(const struct unwind_rule *rule)
{
	return (rule->kind == UNWIND_CFA || rule->kind == UNWIND_CFA_LOAD) &&
	       rule->ra_place == PLACE_AT_CFA;
}

static bool has_same_base(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->kind == b->kind && a->cfa_register == b->cfa_register;
}

static bool misplaces_cfa(const struct instruction *i, const struct unwind_rule *before,
			  const struct unwind_rule *after)
{
	int base = before->cfa_register;
	int64_t growth = (int64_t)after->cfa_offset - before->cfa_offset;
	if (!(i->written & 1U << base) || !has_same_base(before, after))
		return false;
	/* A new offset to load from may be that of another copy. */
	if (before->kind == UNWIND_CFA_LOAD && growth)
		return false;
	if (i->operation == OP_COPY && i->from == base)
		return growth != -i->amount;
	if (base == UNWIND_SP && (i->operation == OP_PUSH || i->operation == OP_POP))
		return growth != (i->operation == OP_PUSH ? 8 : -8);
	return growth == 0;
}

static bool loses_register(const struct instruction *i, const struct unwind_rule *before,
			   const struct unwind_rule *after)
{
	return (i->written & 1U << UNWIND_FP && before->fp_place == PLACE_SAME &&
		after->fp_place == PLACE_SAME) ||
	       (i->written & 1U << UNWIND_BX && before->base_place == PLACE_SAME &&
		after->base_place == PLACE_SAME);
}

static bool contradicts(const struct instruction *i, const struct unwind_rule *before,
			const struct unwind_rule *after)
{
	if (!i->written || i->operation == OP_CALL || !is_plain(before))
		return false;
	if (i->operation == OP_RETURN)
		return before->cfa_register == UNWIND_SP &&
		       (before->kind != UNWIND_CFA ||
			before->cfa_offset != RULE_AT_ENTRY.cfa_offset);
	return is_plain(after) &&
	       (misplaces_cfa(i, before, after) || loses_register(i, before, after));
}

static bool looks_written_by_hand(const struct rule_row *all, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (all[i].rule.kind == UNWIND_CFA_LOAD)
			return true;
	return n == 1;
}

/* Returns the first address at which the rule is found wrong, or 0. */
static uint64_t find_mistake(struct rule_check *check, uint64_t start, const struct rule_row *all,
			     size_t n)
{
	uint64_t end = all[n - 1].end;
	uint64_t stop = looks_written_by_hand(all, n) ? end : MIN(end, start + PROLOGUE_BYTES);
	if (start < check->read_to)
		return 0;
	check->read_to = stop;
	const struct rule_row *row = all;
	struct instruction i;
	for (uint64_t at = start; at < stop && decoder_read(check->decoder, at, end, &i);) {
		const struct rule_row *before = row;
		for (at += i.length; row->end <= at && row < all + n - 1;)
			row++;
		bool returns = i.operation == OP_RETURN;
		if ((at < end || returns) && contradicts(&i, &before->rule, &row->rule))
			return returns ? at - i.length : at;
	}
	return 0;
}

bool rule_check_function(struct rule_check *check, uint64_t start, GArray *rows)
{
	struct rule_row *all = (struct rule_row *)rows->data;
	uint64_t mistake = rows->len ? find_mistake(check, start, all, rows->len) : 0;
	if (!mistake)
		return true;
	size_t first = 0;
	while (all[first].end <= mistake)
		first++;
	struct rule_row head = {mistake, all[first].rule};
	/* Directives mostly adjust the rule before them, so a mistake carries on. */
	for (size_t i = first; i < rows->len; i++)
		if (has_same_base(&all[i].rule, &head.rule))
			all[i].rule = RULE_OF_KIND(UNWIND_UNSUPPORTED);
	/* One rule for everything was not meant for any instruction in particular. */
	if (rows->len > 1)
		g_array_insert_val(rows, first, head);
	return false;
}
