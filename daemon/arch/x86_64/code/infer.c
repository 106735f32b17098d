/* Infers unwind rules for code that has none, by analyzing its instructions.
 *
 * Following frame pointers would be simpler, but skips callers in code that keeps none. The frame
 * is known at a function's entry, and can be followed from there along every path (trace.h). The
 * difficulty is to find the entries, so the strongest evidence is used first. Tracing starts at the
 * object's entry point, at function symbols and at the targets of calls. Then the code that is left
 * is guessed at: functions that are reached only through pointers, and the cases of a `switch`. A
 * guess is kept only if the code supports it.
 *
 * Where code stays unexplained, the stack is cut. It does not help that the code around it keeps
 * frame pointers, since a file that mostly does may still hold assembly that does not. */
#include "arch/code_analysis.h"

#include "arch/x86_64/code/trace.h"
#include "elf/unwind/rows.h"

#define FUNCTION_ALIGNMENT 16

struct inference {
	struct gaps *gaps;
	struct tracer *tracer;
	GHashTable *switches; /* A function's first mark -> the frame at its computed jump. */
};

static void mark_symbols(struct gaps *gaps, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			struct mark *mark = gaps_mark(gaps, symbol.st_value);
			if (!mark || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
				continue;
			/* The cold part of a function is entered with that function's frame. */
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			if (name && !strstr(name, ".cold"))
				mark->entry = true;
		}
	}
}

static bool sets_up_frame_pointer(struct decoder *decoder, uint64_t at, uint64_t end)
{
	struct instruction push, copy;
	return decoder_read(decoder, at, end, &push) && push.operation == OP_PUSH &&
	       push.from == UNWIND_FP && decoder_read(decoder, at + push.length, end, &copy) &&
	       copy.operation == OP_COPY && copy.from == UNWIND_SP && copy.to == UNWIND_FP &&
	       copy.amount == 0;
}

/* A jump to a prologue is a tail call, whatever the depth: V8 slips arguments in under the return
 * address before it jumps. */
static bool enters_function(const struct gaps *gaps, const struct instruction *i)
{
	if (i->operation != OP_JUMP)
		return i->operation == OP_CALL && i->target;
	const struct gap *gap = i->target ? gaps_find(gaps, i->target) : NULL;
	return gap && sets_up_frame_pointer(gaps->decoder, i->target, gap->end);
}

static void mark_references(struct gaps *gaps, const struct gap *gap)
{
	struct instruction i;
	for (uint64_t at = gap->start; at < gap->end; at += i.length) {
		struct mark *mark;
		if (!decoder_read(gaps->decoder, at, gap->end, &i))
			i.length = 1;
		else if (enters_function(gaps, &i) && (mark = gaps_mark(gaps, i.target)))
			mark->entry = true;
		else if (i.pointer && (mark = gaps_mark(gaps, i.pointer)))
			mark->pointed_at = true;
	}
}

/* Marks the addresses that a data segment holds, which finds tables of function pointers and the
 * relocations that fill them in. */
static void mark_pointers_in_data(struct gaps *gaps, const struct segment *segment)
{
	uint64_t lowest = gaps->all[0].start, highest = gaps->all[gaps->n_gaps - 1].end;
	struct cursor c = segments_at(gaps->segments, segment->address + -segment->address % 8);
	while (cursor_left(&c)) {
		uint64_t word = cursor_u64(&c);
		struct mark *mark;
		if (word >= lowest && word < highest && (mark = gaps_mark(gaps, word)))
			mark->pointed_at = true;
	}
}

static bool try_function(struct inference *n, uint64_t address, struct frame frame,
			 enum claim claim)
{
	struct mark *mark = gaps_mark(n->gaps, address);
	if (!mark || mark->settled || !tracer_try(n->tracer, address, frame, claim))
		return false;
	mark->function = true;
	mark->returns = tracer_confirmed(n->tracer);
	const struct frame *at_switch = tracer_switch_frame(n->tracer);
	if (at_switch)
		g_hash_table_insert(n->switches, mark, g_memdup2(at_switch, sizeof(*at_switch)));
	return true;
}

/* The stubs of a PLT push a number and jump to its head, which pushes and jumps through the GOT. */
static bool is_plt_head(struct decoder *decoder, uint64_t at, uint64_t end)
{
	struct instruction push, jump;
	return decoder_read(decoder, at, end, &push) && push.operation == OP_PUSH &&
	       push.reads_global && decoder_read(decoder, at + push.length, end, &jump) &&
	       jump.operation == OP_JUMP && jump.reads_global;
}

static bool guess(struct inference *n, uint64_t at, uint64_t end, const struct frame *at_switch)
{
	if (is_plt_head(n->gaps->decoder, at, end))
		return try_function(n, at, FRAME_AT_DEPTH(16), CLAIM_KNOWN);
	if (sets_up_frame_pointer(n->gaps->decoder, at, end))
		return try_function(n, at, FRAME_AT_ENTRY, CLAIM_KNOWN);
	struct frame hint;
	if (n->gaps->hints && frame_from_rule(rows_find(n->gaps->hints, at), &hint) &&
	    tracer_try(n->tracer, at, hint, CLAIM_GUESS))
		return true;
	/* Any frame that the code confirms goes before one that merely fits. */
	if (at_switch && (tracer_try(n->tracer, at, *at_switch, CLAIM_STRICT) ||
			  try_function(n, at, FRAME_AT_ENTRY, CLAIM_STRICT) ||
			  tracer_try(n->tracer, at, *at_switch, CLAIM_GUESS)))
		return true;
	bool likely = gaps_mark(n->gaps, at)->pointed_at && at % FUNCTION_ALIGNMENT == 0;
	return try_function(n, at, FRAME_AT_ENTRY, likely ? CLAIM_LIKELY : CLAIM_GUESS) ||
	       tracer_try(n->tracer, at, FRAME_BY_POINTER, CLAIM_STRICT);
}

/* Returns whether the next instruction may have a frame that does not follow from this one's. */
static bool breaks_flow(const struct instruction *i, const struct mark *mark)
{
	return i->operation == OP_CALL || i->operation == OP_JUMP || i->operation == OP_RETURN ||
	       i->operation == OP_TRAP || (i->operation == OP_POP && mark->entry) ||
	       (i->operation == OP_COPY && instruction_switches_stack(i));
}

/* Makes a guess at each unsettled instruction that may not be reached by falling through from the
 * one before it. */
static void guess_in_gap(struct inference *n, const struct gap *gap)
{
	const struct frame *at_switch = NULL;
	bool may_begin = true;
	for (uint64_t at = gap->start; at < gap->end;) {
		const struct mark *mark = gap_mark(n->gaps, gap, at);
		struct instruction i;
		/* The cases of a switch do not extend past the next certain start of a function. */
		if (mark->function && (g_hash_table_contains(n->switches, mark) ||
				       sets_up_frame_pointer(n->gaps->decoder, at, gap->end)))
			at_switch = g_hash_table_lookup(n->switches, mark);
		if (mark->settled || (may_begin && instruction_is_filler(n->gaps->segments, at)) ||
		    !decoder_read(n->gaps->decoder, at, gap->end, &i)) {
			may_begin = true;
			at++;
		} else if (i.is_padding) {
			may_begin = true;
			at += i.length;
		} else if (!may_begin || !guess(n, at, gap->end, at_switch) || !mark->settled) {
			may_begin = breaks_flow(&i, mark);
			at += i.length;
		}
	}
}

/* Returns the end of the run of bytes from `at` that share a settled frame or are all unsettled. */
static uint64_t run_end(const struct gaps *gaps, const struct gap *gap, uint64_t at)
{
	const struct mark *first = gap_mark(gaps, gap, at), *mark = first + 1;
	for (at++; at < gap->end; at++, mark++)
		if (mark->settled != first->settled || mark->function ||
		    (mark->settled && mark->index != first->index))
			break;
	return at;
}

static void add_gap(const struct gaps *gaps, const struct gap *gap)
{
	const struct unwind_rule unknown = RULE_OF_KIND(UNWIND_UNSUPPORTED);
	struct unwind_rule rule = unknown;
	uint64_t function = 0, function_end = 0;
	for (uint64_t at = gap->start, end; at < gap->end; at = end) {
		const struct mark *mark = gap_mark(gaps, gap, at);
		end = run_end(gaps, gap, at);
		if (mark->settled)
			rule = frame_rule(gaps_frame(gaps, mark));
		else if (decoder_skip_padding(gaps->decoder, at, end) < end)
			rule = unknown;
		rows_add(gaps->rows, at, end, rule);

		if (mark->function || rule.kind == unknown.kind) {
			rows_add_function(gaps->rows, function, function_end);
			function = function_end = mark->function ? at : 0;
		}
		if (mark->settled && function)
			function_end = end;
	}
	rows_add_function(gaps->rows, function, function_end);
}

static bool is_rule_of_entry(const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_CFA && rule->cfa_register == UNWIND_SP &&
	       rule->cfa_offset == DEPTH_AT_ENTRY && rule->ra_place == PLACE_AT_CFA;
}

/* Traces from each known entry, and then guesses at the rest. */
static void explain(struct inference *n)
{
	struct gaps *gaps = n->gaps;
	for (size_t i = 0; i < gaps->n_gaps; i++)
		for (uint64_t at = gaps->all[i].start; at < gaps->all[i].end; at++)
			if (gap_mark(gaps, &gaps->all[i], at)->entry)
				try_function(n, at, FRAME_AT_ENTRY, CLAIM_KNOWN);
	for (size_t i = 0; i < gaps->n_gaps; i++)
		guess_in_gap(n, &gaps->all[i]);
}

void infer_missing_rules(struct rows *rows, const struct segments *segments,
			 struct unclear *unclear)
{
	auto_free(gaps) gaps = gaps_new_over(segments, rows, unclear->functions);
	auto_free(tracer) tracer = tracer_new(gaps);
	g_autoptr(GHashTable) switches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	rows_commit(unclear->hints);
	gaps->hints = unclear->hints;
	for (size_t i = 0; i < gaps->n_gaps; i++) {
		const struct gap *gap = &gaps->all[i];
		/* The cold part of a function has its own unwind entry, whose first rule is not
		 * that of a function's entry. */
		const struct unwind_rule *first =
			rows_find(rows, gap->start) ?: rows_find(gaps->hints, gap->start);
		if (first && is_rule_of_entry(first))
			gap_mark(gaps, gap, gap->start)->entry = true;
		mark_references(gaps, gap);
	}
	explain(&(struct inference){gaps, tracer, switches});
	for (size_t i = 0; i < gaps->n_gaps; i++)
		add_gap(gaps, &gaps->all[i]);
	rows_commit(rows);
}

void infer_add(struct rows *rows, const struct segments *segments, Elf *debug)
{
	auto_free(gaps) gaps = gaps_new(segments, rows);
	auto_free(tracer) tracer = tracer_new(gaps);
	g_autoptr(GHashTable) switches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct inference n = {gaps, tracer, switches};

	mark_symbols(gaps, segments->elf);
	if (debug)
		mark_symbols(gaps, debug);
	for (size_t i = 0; i < gaps->n_gaps; i++)
		mark_references(gaps, &gaps->all[i]);
	for (size_t i = 0; gaps->n_gaps && i < segments->n_segments; i++)
		if (!segments->list[i].executable)
			mark_pointers_in_data(gaps, &segments->list[i]);

	if (segments->entry)
		try_function(&n, segments->entry, FRAME_OF_ROOT, CLAIM_KNOWN);
	explain(&n);

	for (size_t i = 0; i < gaps->n_gaps; i++)
		add_gap(gaps, &gaps->all[i]);
	rows_commit(rows);
}
