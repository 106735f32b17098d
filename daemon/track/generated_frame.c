#include "track/generated_frame.h"

#include "arch/way_out.h"
#include "base/compare.h"
#include "track/files/proc.h"
#include "track/generated_memo.h"

#define MAX_SEARCHED_WORDS 4096
/* How many registers a prologue saves below the return address, at most. */
#define MAX_SAVED_REGISTERS 8
#define MAX_STUB_BYTES 256

/* A return is usually found within this distance. */
#define LIKELY_WAY_BYTES 4096

#define BY_POINTER ((struct unwind_rule){.kind = UNWIND_NONE})
#define NO_RULE ((struct unwind_rule){.kind = UNWIND_UNSUPPORTED})

/* Returns the address of the first word from `address` on that points into code, or 0. */
static uint64_t find_code_pointer(const struct generated_frame *f, uint64_t address)
{
	uint64_t word, end = f->state.registers[UNWIND_SP] + 8 * MAX_SEARCHED_WORDS;
	for (; address < end && copied_stack_read(&f->stack, address, &word); address += 8)
		if (space_find(f->space, word))
			return address;
	return 0;
}

/* Returns where the frame pointer says that the return address is, or 0 if there is none. */
static uint64_t pointed_return(const struct generated_frame *f)
{
	uint64_t address = copied_stack_return_by_pointer(&f->state), word;
	bool is_code = copied_stack_read(&f->stack, address, &word) && space_find(f->space, word);
	return is_code ? address : 0;
}

static bool pointer_is_next(const struct generated_frame *f)
{
	uint64_t expected = pointed_return(f);
	return expected && find_code_pointer(f, f->state.registers[UNWIND_SP]) == expected;
}

/* Returns false if the address cannot be a return address. An interpreter in generated code may
 * push one that follows no call. */
static bool may_be_return_address(struct generated_frame *f, uint64_t address)
{
	const struct mapping *m = space_find(f->space, address - 1);
	uint64_t target;
	uint8_t byte;
	return m && (mapping_is_jit(m) || !generated_code_read(f, address - 1, &byte, 1) ||
		     way_out_call_ends_at(generated_code_read, f, address, &target));
}

static bool leads_to_call(struct generated_frame *f, const struct unwind_rule *rule)
{
	struct unwind_state state = f->state;
	enum stack_end end;
	return copied_stack_step(&f->stack, rule, &state, &end) &&
	       state.registers[UNWIND_SP] >= f->state.registers[UNWIND_SP] &&
	       may_be_return_address(f, state.pc + 1);
}

/* Returns whether the tables lead from the rule's caller to a root, or to more generated code. */
static bool leads_to_root(struct generated_frame *f, const struct unwind_rule *rule)
{
	struct unwind_state state = f->state;
	enum stack_end end = STACK_CUT_DEPTH;
	for (int n = 0; n < UNWIND_MAX_FRAMES && copied_stack_step(&f->stack, rule, &state, &end);
	     n++) {
		f->n_reads++;
		const struct mapping *m = space_find(f->space, state.pc);
		if (!m || mapping_is_jit(m))
			return m;
		if (!mapping_has_table(m)) {
			f->lacks_table = m;
			return false;
		}
		rule = mapping_rule(m, state.pc);
		if (!rule)
			return true;
	}
	return end == STACK_WHOLE;
}

struct saved_pointer {
	uint64_t value;
	enum unwind_place place;
	int16_t offset;
};

/* Makes the rule for a return address that the search has found. If the callers need the frame
 * pointer, it is either unchanged or was saved by the prologue. The value nearest to this frame is
 * tried first, as any other would skip callers. */
static struct unwind_rule rule_for_return_at(struct generated_frame *f, uint64_t address)
{
	struct unwind_rule rule = RULE_AT_ENTRY;
	rule.cfa_offset += (int32_t)(address - f->state.registers[UNWIND_SP]);
	rule.fp_place = rule.base_place = PLACE_LOST;
	if (leads_to_root(f, &rule))
		return rule;

	struct saved_pointer saved[1 + MAX_SAVED_REGISTERS] = {
		{f->state.registers[UNWIND_FP], PLACE_SAME}};
	for (int n = 1; n <= MAX_SAVED_REGISTERS; n++) {
		saved[n] =
			(struct saved_pointer){0, PLACE_AT_CFA, (int16_t)(rule.ra_offset - 8 * n)};
		if (address - 8 * n >= f->state.registers[UNWIND_SP])
			copied_stack_read(&f->stack, address - 8 * n, &saved[n].value);
	}
	qsort(saved, G_N_ELEMENTS(saved), sizeof(*saved), compare_u64);
	for (size_t n = 0; n < G_N_ELEMENTS(saved) && !f->lacks_table; n++) {
		rule.fp_place = saved[n].place;
		rule.fp_offset = saved[n].offset;
		if (saved[n].value > address && leads_to_root(f, &rule))
			return rule;
	}
	return NO_RULE;
}

/* Tells where the call before `address` may have led, if there is one. */
static enum call_kind call_before(struct generated_frame *f, uint64_t address)
{
	uint64_t target;
	uint8_t byte;
	bool is_generated = mapping_is_jit(space_find(f->space, address));
	if (!generated_code_read(f, address, &byte, 1))
		return CALL_UNCLEAR;
	/* An interpreter in generated code, which would have a frame pointer, may push a return
	 * address without a call. */
	if (!way_out_call_ends_at(generated_code_read, f, address, &target))
		return is_generated && pointed_return(f) ? CALL_UNCLEAR : CALL_ABSENT;
	const struct mapping *callee = space_find(f->space, target);
	if (!callee || mapping_is_jit(callee))
		return target && !callee ? CALL_ABSENT : CALL_UNCLEAR;
	enum call_kind kind = way_out_of_callee(generated_code_read, f, target);
	/* No table could confirm that this caller is live. */
	return kind == CALL_OPEN && is_generated ? CALL_UNCLEAR : kind;
}

/* Passes over the return addresses that must be stale. The first other one is the frame's if the
 * frame pointer leads to it, or if it follows a call that went on to a computed address, and the
 * code at the pc jumps back into a file. `way` is what following that code has shown. */
static struct unwind_rule search(struct generated_frame *f, const struct way_out *way)
{
	const struct mapping *goal = space_find(f->space, way->farthest);
	uint64_t at = f->state.registers[UNWIND_SP], word = 0;
	for (; (at = find_code_pointer(f, at)) && !f->lacks_code; at += 8) {
		if (at == pointed_return(f))
			return BY_POINTER;
		copied_stack_read(&f->stack, at, &word);
		enum call_kind kind = call_before(f, word);
		if (kind == CALL_OPEN && goal && !mapping_is_jit(goal) &&
		    mapping_is_jit(space_find(f->space, f->state.pc)))
			return rule_for_return_at(f, at);
		if (kind == CALL_OPEN || kind == CALL_UNCLEAR)
			break;
	}
	return NO_RULE;
}

/* Returns whether a frame that is left by its stack pointer has a frame pointer too. */
static bool has_own_pointer(const struct generated_frame *f, const struct way_exit *way)
{
	const struct unwind_rule *rule = &way->rule;
	uint64_t expected = pointed_return(f), word;
	uint64_t at = f->state.registers[UNWIND_SP] + rule->cfa_offset + rule->ra_offset;
	if (rule->cfa_register != UNWIND_SP || rule->ra_place != PLACE_AT_CFA ||
	    rule->fp_place != PLACE_AT_CFA || rule->fp_offset != rule->ra_offset - 8 || !expected)
		return false;
	if (at == expected || way->uses_pointer)
		return true;
	/* The return address may lie further up than the rule says. If the frame pointer is only a
	 * caller's, it was saved just below that. */
	for (; f->is_loose && (at = find_code_pointer(f, at)) && at < expected; at += 8)
		if (copied_stack_read(&f->stack, at - 8, &word) &&
		    word == f->state.registers[UNWIND_FP])
			return false;
	return at == expected;
}

/* Returns whether the rule counts from a stack pointer that may be wrong. */
static bool is_unsafe(const struct generated_frame *f, const struct unwind_rule *rule)
{
	return f->is_loose && rule->kind == UNWIND_CFA && rule->cfa_register == UNWIND_SP;
}

/* A computed jump may just be a switch, in a frame whose lowest word is a stale return address. It
 * is taken for a tail call only in a stub: code that the word's call has led to directly. */
static bool is_tail_call(struct generated_frame *f, const struct unwind_rule *rule)
{
	struct unwind_state state = f->state;
	enum stack_end end;
	uint64_t target;
	return copied_stack_step(&f->stack, rule, &state, &end) &&
	       way_out_call_ends_at(generated_code_read, f, state.pc + 1, &target) &&
	       f->state.pc - target < MAX_STUB_BYTES;
}

/* Returns the rule that the instructions have shown, if the stack bears it out or cannot tell. */
static struct unwind_rule confirm(struct generated_frame *f, const struct way_exit *way)
{
	if (way->kind == WAY_BY_POINTER)
		return pointed_return(f) ? BY_POINTER : NO_RULE;
	if (way->kind == WAY_UNKNOWN || (way->kind == WAY_BY_JUMP && !is_tail_call(f, &way->rule)))
		return NO_RULE;
	if (has_own_pointer(f, way))
		return BY_POINTER;
	return is_unsafe(f, &way->rule) || leads_to_call(f, &way->rule) ? way->rule : NO_RULE;
}

static void want_code_at(struct generated_frame *f, uint64_t address)
{
	uint8_t byte;
	generated_code_read(f, address, &byte, 1);
	if (space_find(f->space, address + LIKELY_WAY_BYTES))
		generated_code_read(f, address + LIKELY_WAY_BYTES, &byte, 1);
}

void generated_frame_want_all(struct generated_frame *f)
{
	want_code_at(f, f->state.pc);
	uint64_t at = f->state.registers[UNWIND_SP], word;
	for (; (at = find_code_pointer(f, at)) && copied_stack_read(&f->stack, at, &word); at += 8)
		if (mapping_is_jit(space_find(f->space, word)))
			want_code_at(f, word);
}

static struct unwind_rule follow(struct generated_frame *f)
{
	uint8_t byte;
	f->is_unreadable = !generated_code_read(f, f->state.pc, &byte, 1) && !f->lacks_code;
	struct way_out way;
	way_out_find(generated_code_read, f, &f->state, &way);
	/* A path that returns is enough, whatever code the others have lacked. */
	f->lacks_code &= way.exit.kind == WAY_UNKNOWN || way.exit.kind == WAY_BY_JUMP;
	if (f->lacks_code)
		return BY_POINTER;

	struct unwind_rule rule = confirm(f, &way.exit);
	if (rule.kind == UNWIND_UNSUPPORTED && (!f->is_loose || !way.exit.kind)) {
		rule = search(f, &way);
		way.exit.witness = f->state.pc;
	}
	if (f->lacks_code)
		return BY_POINTER;
	if (f->lacks_table || generated_memo_is_exhausted(f))
		return NO_RULE;
	if (rule.kind != UNWIND_UNSUPPORTED)
		generated_memo_keep(f, rule, &way);
	return rule;
}

bool generated_is_shared(const struct mapping *m)
{
	return m && m->file && mapping_is_jit(m) &&
	       proc_map_is_anonymous(m->file->path, m->file->inode);
}

static const struct mapping *find_evaluator(const struct generated_frame *f)
{
	for (guint i = 0; i < f->space->mappings->len; i++) {
		const struct mapping *m = space_mapping(f->space, i);
		const struct runtime_file *file =
			mapping_object(m) ? mapping_object(m)->runtime : NULL;
		if (file && file->evaluator_bytes && file->runtime->compiled_is_evaluator &&
		    file->anchor - m->offset < m->end - m->start)
			return m;
	}
	return NULL;
}

/* Finds the rule of the evaluator's body, if the frame is one that the evaluator has jumped from.
 */
static bool borrow_evaluators_rule(struct generated_frame *f, struct unwind_rule *ret)
{
	const struct mapping *text =
		!f->is_loose && generated_is_shared(space_find(f->space, f->state.pc))
			? find_evaluator(f)
			: NULL;
	if (text && !mapping_has_table(text))
		f->lacks_table = text;
	if (!text || f->lacks_table)
		return false;
	const struct runtime_file *file = mapping_object(text)->runtime;
	uint64_t start = text->start - text->offset + file->anchor;
	/* At one place it may have pushed something. */
	for (unsigned quarter = 1; quarter < 4; quarter++) {
		const struct unwind_rule *rule =
			mapping_rule(text, start + file->evaluator_bytes * quarter / 4);
		struct unwind_state state = f->state;
		enum stack_end end;
		if (rule && rule->kind == UNWIND_CFA &&
		    copied_stack_step(&f->stack, rule, &state, &end) &&
		    space_find(f->space, state.pc) == text) {
			*ret = *rule;
			return true;
		}
	}
	return false;
}

struct unwind_rule generated_frame_rule(struct generated_frame *f)
{
	uint64_t sp = f->state.registers[UNWIND_SP];
	struct unwind_rule rule = BY_POINTER;
	if (pointer_is_next(f)) {
		/* BPF sees that by itself, unless the frame is large. */
		if (pointed_return(f) - sp >= 8 * MAX_SCANNED_WORDS)
			generated_memo_keep(f, rule, NULL);
	} else if (borrow_evaluators_rule(f, &rule)) {
		generated_memo_keep_block(f, rule);
	} else if (f->lacks_table) {
		return NO_RULE;
	} else if (!generated_memo_recall(f, &rule)) {
		if (!generated_has_time(f->knowledge, f->process, f->time_ns)) {
			f->lacks_code = false;
			return NO_RULE;
		}
		rule = follow(f);
		generated_memo_charge(f, rule.kind == UNWIND_UNSUPPORTED);
	}
	/* No guess leads on from here to the code of the callers. */
	if (f->lacks_code && rule.kind == UNWIND_NONE && !pointed_return(f))
		generated_frame_want_all(f);
	return is_unsafe(f, &rule) ? NO_RULE : rule;
}
