/* Declares the views and the exports, and the query that they are given. Each is one function,
 * which has a row in the table in query/views.c. */
#pragma once

#include "query/load/load.h"
#include "query/read/source.h"

struct query {
	const struct request *request;
	GPtrArray *sources; /* struct source */
	struct reply *reply;
	/* The sums from ClickHouse for a --fleet query, which has no sources. Otherwise NULL. */
	const struct merged *merged;
	const struct subject *subject; /* See query/scope/subject.h. NULL with `merged`. */
};

/* Writes the body of the answer. For text output, a view is skipped if there is nothing to show,
 * which usually means no samples. For the other formats it is always called. To fail, it returns
 * the result of reply_fail(). */
typedef int view_function(const struct query *q, const struct profile *p);

/* A view of this kind reads its range itself, and describes that in *ret. */
typedef int reading_view_function(const struct query *q, struct profile **ret);

reading_view_function view_services;
reading_view_function view_timeline;

/* Warns or fails if the measure includes off-CPU time and some slots did not record it. Such a slot
 * must not be mistaken for one in which nothing waited. */
int view_check_waits(const struct query *q, const struct profile *p, const char *range);

view_function view_callers;
view_function view_calls;
view_function view_diff;
view_function view_explain;
view_function view_fleet_services;
view_function view_fleet_timeline;
view_function view_functions;
view_function view_hotpath;
view_function view_incidents;
view_function view_lines;
view_function view_overview;
view_function view_threads;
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

/* Copies slots to the output while they are loaded, so it loads the profile itself and returns it
 * in *ret. */
int export_save(const struct query *q, struct profile **ret);

/* Writes slots as rows for profd-fleet. Unlike a view, it loads no profile and ends the answer
 * itself. */
void export_fleet_slots(const struct query *q);
