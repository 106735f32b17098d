/* What a view or an export is given. Each is one function, which has a row in query/views.c. */
#pragma once

#include "query/load/load.h"
#include "query/read/source.h"

struct query {
	const struct request *request;
	GPtrArray *sources; /* struct source */
	struct reply *reply;
	const struct merged *merged; /* For --fleet, which has no sources; else NULL. */
};

/* Writes the body of the answer. A view is not called for text if there are no samples, but for any
 * other format it is. It fails only by returning what reply_fail() returned. */
typedef int view_function(const struct query *q, const struct profile *p);

view_function view_callers;
view_function view_calls;
view_function view_diff;
view_function view_explain;
view_function view_fleet_timeline; /* `timeline` calls it for a fleet. */
view_function view_functions;
view_function view_hotpath;
view_function view_incidents;
view_function view_lines;
view_function view_overview;
view_function view_threads;
view_function view_timeline;
view_function view_top;
view_function view_waits;

view_function export_folded;
view_function export_svg;
view_function export_html;
view_function export_dot;
view_function export_tsv;
view_function export_json;
view_function export_pprof;
view_function export_speedscope;
view_function export_firefox;
view_function export_pstats;
view_function export_llvm;

/* Writes while it loads, so it does the loading too. */
int export_save(const struct query *q, struct profile **ret);

/* Not a report: it loads no profile, and ends the answer. */
void export_fleet_slots(const struct query *q);
