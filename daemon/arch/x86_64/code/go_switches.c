/* Every path through the function is followed, noting which registers and which word of the stack
 * hold the CFA minus a constant. Where paths join, only what holds on all of them is kept. Taking
 * the frame pointer on trust would be simpler, but skips the caller of a function that has no frame
 * of its own, and assembly code may use that register for anything.
 *
 * A few functions of the runtime keep the way back in its structs instead. They are known by name,
 * and get the rules of bpf/shared/unwind_go.h. */
#include "arch/x86_64/code/go_switches.h"

#include "arch/instruction.h"

/* A larger function gets no rules. */
#define MAX_FUNCTION_SIZE (64 << 10)
#define MAX_EPILOGUE_LENGTH 64
#define CALLEE_SAVED (1 << UNWIND_SP | 1 << UNWIND_FP | 1 << UNWIND_BX | UNWIND_R12_TO_R15)
/* The word of the stack is tracked like one more register. */
#define SLOT N_UNWIND_REGISTERS

/* What is known before an instruction. */
struct places {
	bool is_reached;
	uint32_t known;           /* A bit for each entry of `to_cfa`. */
	int64_t to_cfa[SLOT + 1]; /* What to add to the place's value to get the CFA. */
	int64_t slot_offset;      /* From the stack pointer. */
	bool has_saved_fp;        /* The caller's rbp is just below the return address. */
	bool has_changed_fp;
};

struct function {
	const struct segments *segments;
	uint64_t start, end;
	bool calls_c;          /* It is asmcgocall. */
	struct places *places; /* For each byte. */
	GArray *to_visit;
};

static bool knows(const struct places *p, int place)
{
	return place != NO_REGISTER && p->known >> place & 1;
}

static void learn(struct places *p, int place, int64_t to_cfa)
{
	p->known |= 1U << place;
	p->to_cfa[place] = to_cfa;
}

/* Returns how much an instruction that does not switch stacks adds to the stack pointer. */
static int64_t stack_change(const struct instruction *i)
{
	if (i->operation == OP_COPY && i->to == UNWIND_SP)
		return i->amount;
	return i->operation == OP_PUSH ? -8 : i->operation == OP_POP ? 8 : 0;
}

/* If the code at `at` runs straight to a return, the stack pointer is back with the return address,
 * wherever it came from. */
static void learn_from_return(const struct function *f, uint64_t at, struct places *p)
{
	int64_t to_cfa = 8;
	struct instruction i;
	for (int n = 0; n < MAX_EPILOGUE_LENGTH && instruction_decode(f->segments, at, f->end, &i);
	     n++, at += i.length) {
		if (i.operation == OP_RETURN)
			learn(p, UNWIND_SP, to_cfa);
		if (i.operation == OP_RETURN || i.operation == OP_JUMP || i.operation == OP_TRAP ||
		    i.operation == OP_LEAVE || instruction_switches_stack(&i))
			return;
		to_cfa += stack_change(&i);
	}
}

static void follow_frame_pointer(const struct instruction *i, const struct places *before,
				 struct places *p)
{
	bool pushes = i->operation == OP_PUSH;
	bool on_stack = pushes || (i->operation == OP_STORE && i->to == UNWIND_SP);
	if (on_stack && i->from == UNWIND_FP && !p->has_changed_fp && knows(before, UNWIND_SP) &&
	    before->to_cfa[UNWIND_SP] - (pushes ? -8 : i->amount) == 16)
		p->has_saved_fp = true;
	if (i->written & 1U << UNWIND_FP)
		p->has_changed_fp = true;
}

/* Returns what is known after the instruction at `at`. */
static struct places execute(const struct function *f, uint64_t at, const struct instruction *i)
{
	const struct places *before = &f->places[at - f->start];
	struct places p = *before;
	follow_frame_pointer(i, before, &p);
	if (i->operation == OP_CALL) {
		/* Before it switches, asmcgocall calls only a helper that spares its registers. */
		if (!f->calls_c || !knows(before, UNWIND_SP))
			p.known &= CALLEE_SAVED | 1U << SLOT;
		return p;
	}
	p.known &= ~i->written;
	bool is_slot = knows(before, SLOT) && i->amount == p.slot_offset;
	if (i->written & 1U << UNWIND_SP ||
	    (i->operation == OP_STORE && i->to == UNWIND_SP && is_slot))
		p.known &= ~(1U << SLOT);

	if (i->operation == OP_COPY && knows(before, i->from)) {
		learn(&p, i->to, before->to_cfa[i->from] - i->amount);
	} else if (i->operation == OP_STORE && i->to == UNWIND_SP && knows(before, i->from) &&
		   !knows(before, UNWIND_SP)) {
		learn(&p, SLOT, before->to_cfa[i->from]);
		p.slot_offset = i->amount;
	} else if (i->operation == OP_LOAD && i->from == UNWIND_SP && is_slot) {
		learn(&p, i->to, before->to_cfa[SLOT]);
	} else if (stack_change(i) && knows(before, UNWIND_SP)) {
		learn(&p, UNWIND_SP, before->to_cfa[UNWIND_SP] - stack_change(i));
	} else if (i->written & 1U << UNWIND_SP && !knows(before, UNWIND_SP)) {
		learn_from_return(f, at + i->length, &p);
	}
	return p;
}

/* Notes that a path arrives at `at`. A place is visited again only when something is forgotten
 * there, which bounds the work. */
static void arrive(struct function *f, uint64_t at, const struct places *with)
{
	if (at < f->start || at >= f->end)
		return;
	struct places *p = &f->places[at - f->start], before = *p;
	if (!p->is_reached)
		*p = *with;
	for (int place = 0; place <= SLOT; place++)
		if (!knows(with, place) || p->to_cfa[place] != with->to_cfa[place] ||
		    (place == SLOT && p->slot_offset != with->slot_offset))
			p->known &= ~(1U << place);
	p->has_saved_fp &= with->has_saved_fp;
	p->has_changed_fp |= with->has_changed_fp;
	if (!before.is_reached || p->known != before.known ||
	    p->has_saved_fp != before.has_saved_fp || p->has_changed_fp != before.has_changed_fp)
		g_array_append_val(f->to_visit, at);
}

static void follow_paths(struct function *f)
{
	struct places entry = {.is_reached = true};
	learn(&entry, UNWIND_SP, 8);
	arrive(f, f->start, &entry);
	while (f->to_visit->len) {
		uint64_t at = g_array_index(f->to_visit, uint64_t, f->to_visit->len - 1);
		g_array_set_size(f->to_visit, f->to_visit->len - 1);
		struct instruction i;
		if (!instruction_decode(f->segments, at, f->end, &i) || i.operation == OP_RETURN ||
		    i.operation == OP_TRAP)
			continue;
		struct places after = execute(f, at, &i);
		if (i.operation == OP_JUMP || i.operation == OP_BRANCH)
			arrive(f, i.target, &after);
		if (i.operation != OP_JUMP)
			arrive(f, at + i.length, &after);
	}
}

/* Returns a rule that lacks only the way to the CFA. */
static struct unwind_rule start_rule(enum unwind_kind kind, const struct places *p)
{
	return (struct unwind_rule){
		.kind = kind,
		.ra_place = PLACE_AT_CFA,
		.ra_offset = -8,
		.fp_place = p->has_saved_fp     ? PLACE_AT_CFA
			    : p->has_changed_fp ? PLACE_LOST
						: PLACE_SAME,
		.fp_offset = p->has_saved_fp ? -16 : 0,
		.base_place = PLACE_LOST,
	};
}

static struct unwind_rule rule_from_places(const struct places *p, bool is_call)
{
	/* The places that are most likely to be known in a caller's frame come first. */
	static const int order[] = {
		UNWIND_SP, UNWIND_FP, SLOT,      UNWIND_BX, 12, 13, 14, 15, UNWIND_AX,
		UNWIND_DX, UNWIND_CX, UNWIND_SI, UNWIND_DI, 8,  9,  10, 11};
	for (size_t n = 0; n < G_N_ELEMENTS(order); n++) {
		int place = order[n];
		if (!knows(p, place) || (is_call && place != SLOT && !(CALLEE_SAVED >> place & 1)))
			continue;
		bool loads = place == SLOT;
		int64_t offset = loads ? p->slot_offset : p->to_cfa[place];
		int64_t extra = loads ? p->to_cfa[place] : 0;
		struct unwind_rule rule = start_rule(loads ? UNWIND_CFA_LOAD : UNWIND_CFA, p);
		rule.cfa_register = loads ? UNWIND_SP : place;
		rule.cfa_offset = (int32_t)offset;
		rule.cfa_extra = (int16_t)extra;
		if (rule.cfa_offset == offset && rule.cfa_extra == extra)
			return rule;
	}
	return RULE_OF_KIND(UNWIND_UNSUPPORTED);
}

/* Converts the offset of a field to words. Returns false if a rule cannot hold it. */
static bool to_words(int64_t offset, __u8 *ret)
{
	*ret = (__u8)(offset / 8);
	return *ret * 8 == offset;
}

/* Finds what asmcgocall does after the switch at `at`: it stores the goroutine on the new stack,
 * loads the top of that goroutine's stack, and stores the depth. Returns the address after that, or
 * 0. */
static uint64_t find_c_call(const struct function *f, uint64_t at, struct go_c_call *ret)
{
	int n_found = 0, in = NO_REGISTER;
	struct instruction i;
	for (; n_found < 3 && instruction_decode(f->segments, at, f->end, &i); at += i.length) {
		bool stores = i.operation == OP_STORE && i.to == UNWIND_SP;
		if (i.operation == OP_CALL || (n_found && i.written & 1U << UNWIND_SP))
			return 0;
		if (n_found == 0 && stores && to_words(i.amount, &ret->goroutine)) {
			in = i.from;
			n_found++;
		} else if (n_found == 1 && i.operation == OP_LOAD && i.from == in &&
			   to_words(i.amount, &ret->stack_top)) {
			in = i.to;
			n_found++;
		} else if (n_found == 2 && stores && i.from == in &&
			   to_words(i.amount, &ret->depth)) {
			n_found++;
		}
	}
	return n_found == 3 ? at : 0;
}

/* The rule that a function of the runtime has from `from` on, until the next change of the stack
 * pointer. */
struct special {
	struct unwind_rule rule;
	uint64_t from;
	bool lasts; /* It holds to the end of the function. */
};

/* Returns what holds after the instruction at `at`, which leaves the function's own stack. */
static struct special special_after(const struct function *f, const char *name,
				    struct go_fields fields, uint64_t at,
				    const struct instruction *i)
{
	const struct places *p = &f->places[at - f->start];
	struct special special = {.from = at + i->length};
	bool grows = g_str_equal(name, "runtime.morestack");
	bool is_system = g_str_equal(name, "runtime.systemstack");
	if (g_str_equal(name, "runtime.mcall") || g_str_equal(name, "runtime.clone")) {
		/* The caller may go on in another thread. */
		special.rule = RULE_OF_KIND(UNWIND_ROOT);
		special.lasts = true;
	} else if (grows && fields.saved_pc) {
		special.rule = (struct unwind_rule){.kind = UNWIND_GO_GROWTH, .go = fields};
		special.lasts = true;
	} else if (is_system && fields.saved_pc) {
		special.rule = start_rule(UNWIND_GO_SYSTEM, p);
		special.rule.go = fields;
		special.rule.cfa_extra = (int16_t)p->to_cfa[UNWIND_SP];
	} else if (f->calls_c && i->operation == OP_LOAD) {
		special.rule = start_rule(UNWIND_GO_C_CALL, p);
		special.rule.cfa_extra = (int16_t)p->to_cfa[UNWIND_SP];
		special.from = find_c_call(f, special.from, &special.rule.c_call);
	} else {
		special.from = 0;
	}
	return special;
}

void go_switches_add(struct rows *rows, const struct pclntab *t, const struct go_function *go,
		     struct go_fields fields)
{
	if (go->end - go->start > MAX_FUNCTION_SIZE) {
		rows_add(rows, go->start, go->end, RULE_OF_KIND(UNWIND_UNSUPPORTED));
		return;
	}
	g_autofree struct places *places = g_new0(struct places, go->end - go->start);
	g_autoptr(GArray) to_visit = g_array_new(false, false, sizeof(uint64_t));
	struct function f = {t->segments, go->start,
			     go->end,     g_str_equal(go->name, "runtime.asmcgocall"),
			     places,      to_visit};
	follow_paths(&f);

	bool clones = g_str_equal(go->name, "runtime.clone"), may_be_child = false;
	struct special special = {0};
	struct instruction i;
	uint64_t at = f.start;
	for (; instruction_decode(f.segments, at, f.end, &i); at += i.length) {
		const struct places *p = &places[at - f.start];
		struct unwind_rule rule = rule_from_places(p, i.operation == OP_CALL);
		bool is_special = special.from && at >= special.from;
		/* From the system call on, the new thread runs the same code on its own stack. */
		may_be_child |= clones && i.operation == OP_SYSCALL;
		if (is_special)
			rule = special.rule;
		else if (may_be_child && rule.kind == UNWIND_CFA)
			rule.kind = UNWIND_CFA_CLONE;
		rows_add(rows, at, at + i.length, rule);

		if (special.lasts || !instruction_switches_stack(&i))
			continue;
		if (is_special)
			special.from = 0;
		else if (knows(p, UNWIND_SP))
			special = special_after(&f, go->name, fields, at, &i);
	}
	rows_add(rows, at, f.end, RULE_OF_KIND(UNWIND_UNSUPPORTED));
}

/* systemstack goes back by three loads in a chain: g.m, m.curg, and g.sched.sp into rsp. */
static bool read_systemstack(const struct segments *segments, const struct go_function *f,
			     struct go_fields *fields)
{
	struct chain {
		int length;
		int64_t offsets[3]; /* The latest load first. */
	} chains[N_UNWIND_REGISTERS] = {0};
	bool has_called = false;
	struct instruction i;
	for (uint64_t at = f->start; instruction_decode(segments, at, f->end, &i); at += i.length) {
		has_called |= i.operation == OP_CALL && !i.target;
		if (!has_called || i.operation != OP_LOAD)
			continue;
		struct chain from = chains[i.from];
		chains[i.to] = (struct chain){from.length + 1,
					      {i.amount, from.offsets[0], from.offsets[1]}};
		if (i.to == UNWIND_SP)
			return from.length >= 2 && to_words(i.amount, &fields->saved_sp) &&
			       to_words(from.offsets[0], &fields->goroutine) &&
			       to_words(from.offsets[1], &fields->thread);
	}
	return false;
}

/* morestack stores its return address in g.sched.pc. */
static bool read_morestack(const struct segments *segments, const struct go_function *f,
			   struct go_fields *fields)
{
	int holder = NO_REGISTER;
	struct instruction i;
	for (uint64_t at = f->start; instruction_decode(segments, at, f->end, &i); at += i.length) {
		if (i.operation == OP_STORE && i.from == holder)
			return to_words(i.amount, &fields->saved_pc);
		holder = i.operation == OP_LOAD && i.from == UNWIND_SP && i.amount == 0
				 ? i.to
				 : NO_REGISTER;
	}
	return false;
}

struct go_fields go_switches_find_fields(const struct pclntab *t)
{
	struct go_fields fields = {0};
	bool has_sp = false, has_pc = false;
	struct go_function f = {0};
	for (uint32_t index = 0; !(has_sp && has_pc) && pclntab_next(t, &index, &f);) {
		if (!(f.flags & GO_WRITES_SP))
			continue;
		if (g_str_equal(f.name, "runtime.systemstack"))
			has_sp = read_systemstack(t->segments, &f, &fields);
		else if (g_str_equal(f.name, "runtime.morestack"))
			has_pc = read_morestack(t->segments, &f, &fields);
	}
	return has_sp && has_pc ? fields : (struct go_fields){0};
}
