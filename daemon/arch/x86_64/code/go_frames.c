/* Makes unwind rows for Go code from Go's own table (pclntab), which gives the size of the frame at
 * each instruction. Frame pointers alone would skip the caller of every frameless function. They
 * are used only where Go's runtime has switched stacks, to get back to the stack that it came
 * from. */
#include "arch/code_analysis.h"

#include "arch/instruction.h"
#include "elf/go/module.h"
#include "elf/unwind/rows.h"

/* The frame pointer is set up within this many instructions after the frame is allocated. */
#define MAX_PROLOGUE_LENGTH 4

enum role {
	ROLE_PLAIN,
	ROLE_ROOT,
	/* After it switches stacks it is a root, since its caller may continue elsewhere. */
	ROLE_ABANDONS_STACK,
	ROLE_INJECTED, /* A signal handler made it look as if it had been called. */
};

static const struct {
	const char *name;
	enum role role;
} roles[] = {
	{"_rt0_amd64", ROLE_ROOT},
	{"_rt0_amd64_linux", ROLE_ROOT},
	{"gogo", ROLE_ABANDONS_STACK},
	{"runtime.asyncPreempt", ROLE_INJECTED},
	{"runtime.clone", ROLE_ABANDONS_STACK},
	{"runtime.mcall", ROLE_ABANDONS_STACK},
	{"runtime.morestack", ROLE_ABANDONS_STACK},
	/* Go marks this as an outermost frame, but we can unwind through a signal frame. */
	{"runtime.sigtramp", ROLE_PLAIN},
};

static enum role role_of(const struct go_function *f)
{
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		if (strcmp(f->name, roles[i].name) == 0)
			return roles[i].role;
	return f->flags & GO_TOP_FRAME ? ROLE_ROOT : ROLE_PLAIN;
}

static bool sets_frame_pointer(const struct instruction *i)
{
	return i->operation == OP_COPY && i->to == UNWIND_FP && i->from == UNWIND_SP;
}

/* Returns the address from which the caller's rbp is saved just below the return address, or f->end
 * if it never is. */
static uint64_t find_frame_pointer(const struct segments *segments, const struct go_function *f,
				   const GArray *sizes)
{
	if (sizes->len < 2)
		return f->end;
	uint64_t at = g_array_index(sizes, struct go_run, 1).start;
	struct instruction i;
	for (int n = 0; n < MAX_PROLOGUE_LENGTH && instruction_decode(segments, at, f->end, &i);
	     n++) {
		if (sets_frame_pointer(&i))
			return at;
		at += i.length;
	}
	return f->end;
}

static struct unwind_rule rule_for_size(int32_t size, bool saved_fp)
{
	if (size < 0 || size > INT32_MAX - 8)
		return RULE_OF_KIND(UNWIND_UNSUPPORTED);
	struct unwind_rule rule = RULE_AT_ENTRY;
	rule.cfa_offset += size;
	rule.base_place = PLACE_LOST;
	if (saved_fp && size > 0) {
		rule.fp_place = PLACE_AT_CFA;
		rule.fp_offset = -16;
	}
	return rule;
}

static bool restores_frame_pointer(const struct instruction *i)
{
	return i->operation == OP_LEAVE ||
	       ((i->operation == OP_LOAD || i->operation == OP_POP) && i->to == UNWIND_FP);
}

/* Returns the rule for a function that has switched away from the stack on which it was called.
 * Before Go 1.21, systemstack and asmcgocall have no frame, so this rule skips their direct
 * caller. */
static struct unwind_rule rule_when_switched(const struct segments *segments,
					     const struct go_function *f)
{
	struct instruction i;
	for (uint64_t at = f->start; instruction_decode(segments, at, f->end, &i); at += i.length)
		if (i.written & 1U << UNWIND_FP && !sets_frame_pointer(&i) &&
		    !restores_frame_pointer(&i))
			return RULE_OF_KIND(UNWIND_UNSUPPORTED);
	struct unwind_rule rule = rule_for_size(8, true);
	rule.cfa_register = UNWIND_FP;
	return rule;
}

/* Adds the rows for the instructions after a function's first switch of stacks, except for its
 * epilogues. */
static void add_switched(struct rows *rows, const struct segments *segments,
			 const struct go_function *f)
{
	bool abandons = role_of(f) == ROLE_ABANDONS_STACK;
	struct unwind_rule rule =
		abandons ? RULE_OF_KIND(UNWIND_ROOT) : rule_when_switched(segments, f);
	bool switched = false, leaving = false;
	struct instruction i;
	for (uint64_t at = f->start; instruction_decode(segments, at, f->end, &i); at += i.length) {
		if (switched && (abandons || (!leaving && i.operation != OP_RETURN)))
			rows_add(rows, at, at + i.length, rule);
		switched |= instruction_switches_stack(&i);
		if (restores_frame_pointer(&i))
			leaving = true;
		else if (i.operation == OP_RETURN || i.operation == OP_JUMP)
			leaving = false;
	}
}

static void add_function(struct rows *rows, const struct segments *segments,
			 const struct go_function *f, const GArray *sizes)
{
	enum role role = role_of(f);
	uint64_t saved_from = find_frame_pointer(segments, f, sizes);
	for (size_t n = 0; n < sizes->len; n++) {
		const struct go_run *run = &g_array_index(sizes, struct go_run, n);
		uint64_t split = CLAMP(saved_from, run->start, run->end);
		for (int saved = 0; saved < 2; saved++) {
			struct unwind_rule rule = role == ROLE_ROOT
							  ? RULE_OF_KIND(UNWIND_ROOT)
							  : rule_for_size(run->value, saved);
			if (role == ROLE_INJECTED && rule.kind == UNWIND_CFA)
				rule.kind = UNWIND_CFA_INJECTED;
			rows_add(rows, saved ? split : run->start, saved ? run->end : split, rule);
		}
		if (n == sizes->len - 1)
			rows_add_function(rows, f->start, run->end);
	}
}

void go_frames_add(struct rows *rows, const struct segments *segments)
{
	struct pclntab t;
	if (!go_module_find(segments, &t))
		return;
	struct go_function f = {0};
	for (uint32_t index = 0; pclntab_next(&t, &index, &f);)
		if (f.flags & GO_WRITES_SP && role_of(&f) != ROLE_ROOT)
			add_switched(rows, segments, &f);
	rows_commit(rows);

	g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(struct go_run));
	f = (struct go_function){0};
	for (uint32_t index = 0; pclntab_next(&t, &index, &f);) {
		pclntab_runs(&t, &f, f.sp_table, sizes);
		add_function(rows, segments, &f, sizes);
	}
	rows_commit(rows);
}
