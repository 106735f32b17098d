/* Collects rules from each source in turn, the most reliable first: known trampolines, .eh_frame,
 * Go's tables, .debug_frame, and last the analysis of machine code. A source fills only the gaps
 * that the earlier ones left. unwind_functions() runs the same sources, but does not decode the
 * rows of the call frame information. */
#include "elf/unwind/extract.h"

#include "arch/code_analysis.h"
#include "elf/unwind/cfi.h"
#include "elf/unwind/functions.h"
#include "elf/unwind/rows.h"

static struct rows *collect(const struct segments *segments, Elf *debug, struct unclear *unclear)
{
	struct rows *rows = rows_new(segments);
	trampolines_add(rows, segments);
	fibers_add(rows, segments);
	cfi_add_eh_frame(rows, segments, unclear);
	go_frames_add(rows, segments);
	cfi_add_debug_frame(rows, segments, segments->elf, unclear);
	if (debug)
		cfi_add_debug_frame(rows, segments, debug, unclear);
	if (unclear)
		infer_missing_rules(rows, segments, unclear);
	infer_add(rows, segments, debug);
	return rows;
}

int unwind_extract(Elf *object, Elf *debug, GBytes **ret)
{
	struct segments segments;
	int r = segments_init(&segments, object);
	if (r < 0)
		return r;
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct unwind_function));
	auto_free(rows) hints = rows_new(&segments);
	auto_free(rows) rows = collect(&segments, debug, &(struct unclear){functions, hints});
	*ret = rows_encode(rows);
	return 0;
}

GArray *unwind_functions(Elf *object, Elf *debug)
{
	struct segments segments;
	if (segments_init(&segments, object) < 0)
		return g_array_new(false, false, sizeof(struct unwind_function));
	auto_free(rows) rows = collect(&segments, debug, NULL);
	return rows_functions(rows);
}
