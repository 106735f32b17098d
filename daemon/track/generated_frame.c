#include "track/generated_frame.h"

#include "arch/way_out.h"
#include "base/clock.h"
#include "base/compare.h"

#define MAX_SEARCHED_WORDS 4096
/* How many registers a prologue saves below the return address, at most. */
#define MAX_SAVED_REGISTERS 8

/* A return is usually found within this distance. */
#define LIKELY_WAY_BYTES 4096

/* Roughly what it costs to copy a stack and wake the daemon, and to follow one instruction. */
#define QUESTION_NS 50000
#define READ_NS 150
/* A process's questions may take 1% of a core, and those without an answer 0.2%. */
#define SLOWDOWN 100
#define FAILURE_SLOWDOWN 500
#define MAX_SAVED_UP_NS (60 * NSEC_PER_SEC)

G_STATIC_ASSERT(CODE_PAGE_SIZE == COPY_PAGE_SIZE);

#define BY_POINTER ((struct unwind_rule){.kind = UNWIND_NONE})
#define NO_RULE ((struct unwind_rule){.kind = UNWIND_UNSUPPORTED})

static size_t read_code(void *frame, uint64_t address, void *buffer, size_t size)
{
	struct generated_frame *f = frame;
	size_t done = 0;
	f->n_reads++;
	while (done < size) {
		const struct mapping *m = space_find(f->space, address + done);
		const uint8_t *page = copied_stack_page(&f->stack, address + done);
		int r = page ? 0
			     : code_pages_get(
				       f->knowledge->pages, f->process->serial, address + done,
				       m && !mapping_is_jit(m) ? m->since_ns : f->time_ns, &page);
		f->lacks_code |= r == -EAGAIN;
		if (r < 0)
			break;
		size_t at = (address + done) % CODE_PAGE_SIZE;
		size_t n = MIN(size - done, CODE_PAGE_SIZE - at);
		memcpy((char *)buffer + done, page + at, n);
		done += n;
	}
	return done;
}

static uint64_t check_code(struct generated_frame *f, uint64_t check, uint64_t address)
{
	struct code_block block = {0};
	read_code(f, code_block_start(address), &block, sizeof(block));
	return generated_check_add(check, &block);
}

/* Returns the word that says whether the frame's call is made with a frame pointer, or NULL if the
 * frame is not at a call. */
static __u64 *framed_call(const struct generated_frame *f, uint64_t key)
{
	if (f->state.known & UNWIND_INTERRUPTED)
		return NULL;
	return &bounded_at(f->knowledge->rules->framed_calls, key);
}

static void publish(struct generated_frame *f, uint64_t key, struct unwind_rule rule,
		    uint64_t witness)
{
	if (f->lacks_code || f->lacks_table)
		return;
	if (rule.kind == UNWIND_NONE && framed_call(f, key)) {
		*framed_call(f, key) = key;
		return;
	}
	uint64_t pc = f->state.pc;
	struct generated_rule entry = {
		.tag = key >> 32, .witness = (int32_t)(witness - pc), .rule = rule};
	entry.check = check_code(f, generated_check_begin(key, &entry), pc);
	entry.check = check_code(f, entry.check, pc + entry.witness);
	if (!f->lacks_code)
		bounded_at(f->knowledge->rules->rules, key) = entry;
}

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

static bool pointer_is_next(const struct generated_frame *f, uint64_t address)
{
	uint64_t expected = pointed_return(f);
	return expected && find_code_pointer(f, address) == expected;
}

/* Returns false if the address cannot be a return address. An interpreter in generated code may
 * push one that follows no call. */
static bool may_be_return_address(struct generated_frame *f, uint64_t address)
{
	const struct mapping *m = space_find(f->space, address - 1);
	uint64_t target;
	uint8_t byte;
	return m && (mapping_is_jit(m) || !read_code(f, address - 1, &byte, 1) ||
		     way_out_call_ends_at(read_code, f, address, &target));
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
	if (!read_code(f, address, &byte, 1))
		return CALL_UNCLEAR;
	/* An interpreter in generated code, which would have a frame pointer, may push a return
	 * address without a call. */
	if (!way_out_call_ends_at(read_code, f, address, &target))
		return is_generated && pointed_return(f) ? CALL_UNCLEAR : CALL_ABSENT;
	const struct mapping *callee = space_find(f->space, target);
	if (!callee || mapping_is_jit(callee))
		return target && !callee ? CALL_ABSENT : CALL_UNCLEAR;
	enum call_kind kind = way_out_of_callee(read_code, f, target);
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
static bool has_own_pointer(const struct generated_frame *f, const struct way_out *way)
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

/* Returns the rule for this frame, given one that the instructions have shown. */
static struct unwind_rule apply_found(struct generated_frame *f, uint64_t key,
				      const struct way_out *way)
{
	const struct unwind_rule *rule = &way->rule;
	if (has_own_pointer(f, way)) {
		publish(f, key, BY_POINTER, way->witness);
		return BY_POINTER;
	}
	if (f->is_loose && rule->cfa_register == UNWIND_SP) {
		publish(f, key, *rule, way->witness);
		return NO_RULE;
	}
	if (!leads_to_call(f, rule))
		return NO_RULE;
	publish(f, key, *rule, way->witness);
	return *rule;
}

static void want_code_at(struct generated_frame *f, uint64_t address)
{
	uint8_t byte;
	read_code(f, address, &byte, 1);
	if (space_find(f->space, address + LIKELY_WAY_BYTES))
		read_code(f, address + LIKELY_WAY_BYTES, &byte, 1);
}

void generated_frame_want_all(struct generated_frame *f)
{
	want_code_at(f, f->state.pc);
	uint64_t at = f->state.registers[UNWIND_SP], word;
	for (; (at = find_code_pointer(f, at)) && copied_stack_read(&f->stack, at, &word); at += 8)
		if (mapping_is_jit(space_find(f->space, word)))
			want_code_at(f, word);
}

static struct unwind_rule follow(struct generated_frame *f, uint64_t key)
{
	uint8_t byte;
	f->is_unreadable = !read_code(f, f->state.pc, &byte, 1) && !f->lacks_code;
	struct way_out way = way_out_find(read_code, f, &f->state);
	struct unwind_rule rule = NO_RULE;
	if (way.kind == WAY_BY_RULE ||
	    (way.kind == WAY_BY_JUMP && !framed_call(f, key) && !f->lacks_code)) {
		rule = apply_found(f, key, &way);
		if (rule.kind != UNWIND_UNSUPPORTED || f->is_loose)
			return rule;
	}
	if (f->lacks_code)
		return BY_POINTER;
	rule = way.kind == WAY_BY_POINTER && pointed_return(f) ? BY_POINTER : search(f, &way);
	if (rule.kind != UNWIND_UNSUPPORTED)
		publish(f, key, rule, f->state.pc);
	return rule;
}

/* Puts off BPF's next question by a multiple of what this one has cost. */
static void charge(const struct generated_frame *f, bool was_in_vain)
{
	__u64 *after_ns = generated_ask_after(f->knowledge->rules, f->process->exec_id);
	uint64_t cost_ns = QUESTION_NS + f->n_reads * READ_NS;
	*after_ns = MAX(*after_ns, f->time_ns - MIN(f->time_ns, MAX_SAVED_UP_NS)) +
		    cost_ns * (was_in_vain ? FAILURE_SLOWDOWN : SLOWDOWN);
}

struct unwind_rule generated_frame_rule(struct generated_frame *f)
{
	uint64_t key = generated_key(f->process->exec_id, f->state.pc);
	const __u64 *framed = framed_call(f, key);
	if (framed && *framed == key)
		return BY_POINTER;
	uint64_t sp = f->state.registers[UNWIND_SP];
	if (pointer_is_next(f, sp)) {
		/* BPF sees that by itself, unless the frame is large. */
		if (pointed_return(f) - sp >= 8 * MAX_SCANNED_WORDS)
			publish(f, key, BY_POINTER, f->state.pc);
		return BY_POINTER;
	}
	struct unwind_rule rule = follow(f, key);
	if (f->is_asked && !f->lacks_code && !f->lacks_table)
		charge(f, rule.kind == UNWIND_UNSUPPORTED);
	return rule;
}
