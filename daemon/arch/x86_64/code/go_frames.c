/* Makes unwind rows for Go code from Go's own table (pclntab), which gives the size of the frame at
 * each instruction. Frame pointers alone would skip the caller of every frameless function. The
 * table does not hold where a function has moved the stack pointer by itself, above all to switch
 * stacks, so the rows of go_switches.c come first. */
#include "arch/code_analysis.h"

#include "arch/instruction.h"
#include "arch/x86_64/code/go_switches.h"
#include "elf/go/module.h"
#include "elf/unwind/rows.h"

/* The frame pointer is set up within this many instructions after the frame is allocated. */
#define MAX_PROLOGUE_LENGTH 4

static const struct {
	const char *name;
	enum unwind_kind kind;
} kinds[] = {
	{"_rt0_amd64", UNWIND_ROOT},
	{"_rt0_amd64_linux", UNWIND_ROOT},
	/* A signal handler or a debugger makes it look as if these had been called. sigpanic0 jumps
	 * to sigpanic. */
	{"runtime.asyncPreempt", UNWIND_CFA_INJECTED},
	{"runtime.debugCallV2", UNWIND_CFA_INJECTED},
	{"runtime.sigpanic", UNWIND_CFA_INJECTED},
	{"runtime.sigpanic0", UNWIND_CFA_INJECTED},
	{"runtime.schedule", UNWIND_GO_SCHEDULER},
	/* Go marks this as an outermost frame, but we can unwind through a signal frame. */
	{"runtime.sigtramp", UNWIND_CFA},
};

static enum unwind_kind kind_of(const struct go_function *f)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (strcmp(f->name, kinds[i].name) == 0)
			return kinds[i].kind;
	return f->flags & GO_TOP_FRAME ? UNWIND_ROOT : UNWIND_CFA;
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

static void add_function(struct rows *rows, const struct segments *segments,
			 const struct go_function *f, const GArray *sizes)
{
	enum unwind_kind kind = kind_of(f);
	uint64_t saved_from = find_frame_pointer(segments, f, sizes);
	for (size_t n = 0; n < sizes->len; n++) {
		const struct go_run *run = &g_array_index(sizes, struct go_run, n);
		uint64_t split = CLAMP(saved_from, run->start, run->end);
		for (int saved = 0; saved < 2; saved++) {
			struct unwind_rule rule = kind == UNWIND_ROOT
							  ? RULE_OF_KIND(UNWIND_ROOT)
							  : rule_for_size(run->value, saved);
			if (rule.kind == UNWIND_CFA)
				rule.kind = kind;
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
	struct go_fields fields = go_switches_find_fields(&t);
	struct go_function f = {0};
	for (uint32_t index = 0; pclntab_next(&t, &index, &f);)
		if (f.flags & GO_WRITES_SP && kind_of(&f) != UNWIND_ROOT)
			go_switches_add(rows, &t, &f, fields);
	rows_commit(rows);

	g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(struct go_run));
	f = (struct go_function){0};
	for (uint32_t index = 0; pclntab_next(&t, &index, &f);) {
		pclntab_runs(&t, &f, f.sp_table, sizes);
		add_function(rows, segments, &f, sizes);
	}
	rows_commit(rows);
}
