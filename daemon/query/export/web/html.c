/* `dump --format html` writes one self-contained page. The page holds the samples, so that it can
 * redraw for any part of the range. It fetches nothing, and its Content-Security-Policy forbids
 * fetching. Its main script is assets/page_main.js. */
#include <math.h>

#include "base/clock.h"
#include "query/export/web/caption.h"
#include "query/export/web/time_grid.h"
#include "query/export/web/web_assets.h"
#include "query/export/web/web_data.h"
#include "query/report/view.h"

/* The number of time grid entries to stay within. An entry takes about 4 bytes of the page. */
#define WANTED_ENTRIES 3000000

static void add_tree(struct web_data *d, const struct profile *p, const struct call_tree *tree)
{
	const struct call_node *nodes = tree->nodes;
	WEB_DATA_COLUMN(d, "depth", tree->n_nodes, i, nodes[i].depth);
	WEB_DATA_COLUMN(d, "function", tree->n_nodes, i,
			i && nodes[i].cost.n_total
				? web_data_function(d, p, profile_frame_function(p, nodes[i].frame))
				: 0);
}

static void add_threads(struct web_data *d, const struct profile *p)
{
	json_t *threads = json_array();
	for (guint i = 0; i < p->threads->len; i++) {
		const struct thread *t = profile_thread(p, i);
		json_array_append_new(threads, json_pack("[sIsIs]", t->name, (json_int_t)t->tid,
							 t->process_name, (json_int_t)t->pid,
							 p->hosts->len > 1 ? t->host : ""));
	}
	json_object_set_new(d->fields, "threads", threads);
}

static void add_columns(struct web_data *d, const struct time_grid *grid)
{
	const struct grid_column *c = (const struct grid_column *)grid->columns->data;
	size_t n = grid->columns->len;
	json_object_set_new(d->fields, "rows", json_integer(grid->n_rows));
	WEB_DATA_COLUMN(d, "slot", grid->columns_are_slots ? n : 0, i, c[i].slot_number);
	WEB_DATA_COLUMN(d, "start_ms", n, i, (uint64_t)MAX(c[i].start_wall_ns, 0) / NSEC_PER_MSEC);
	WEB_DATA_COLUMN(d, "duration", n, i, c[i].duration_ns);
	WEB_DATA_COLUMN(d, "extent", n, i, c[i].extent_ns);
	WEB_DATA_COLUMN(d, "lost", n, i, c[i].n_lost);
	WEB_DATA_COLUMN(d, "active_time", n, i, llround(c[i].exposure.active_ns));
	WEB_DATA_COLUMN(d, "milliticks", n, i, llround(c[i].exposure.n_ticks * 1000));
}

static void add_entries(struct web_data *d, const struct time_grid *grid)
{
	const struct grid_entry *e = (const struct grid_entry *)grid->entries->data;
	size_t n = grid->entries->len, n_cells = (size_t)grid->columns->len * grid->n_rows;
	g_autofree uint32_t *cell_sizes = g_new0(uint32_t, n_cells);
	for (size_t i = 0; i < n; i++)
		cell_sizes[e[i].cell]++;
	WEB_DATA_COLUMN(d, "cell_size", n_cells, i, cell_sizes[i]);
	WEB_DATA_COLUMN(d, "thread", n, i, e[i].thread);
	WEB_DATA_COLUMN(d, "node", n, i, e[i].node);
	WEB_DATA_COLUMN(d, "state", n, i, e[i].state);
	WEB_DATA_COLUMN(d, "count", n, i, e[i].n_samples);

	/* An entry's time is stored as count * weight + extra_time. Nearly always all samples have
	 * the same weight, so the extra times are all 0 and compress well. */
	uint64_t weight_ns = n ? UINT64_MAX : 0;
	for (size_t i = 0; i < n; i++)
		if (e[i].n_samples)
			weight_ns = MIN(weight_ns, e[i].time_ns / e[i].n_samples);
	WEB_DATA_COLUMN(d, "weight", 1, i, weight_ns);
	WEB_DATA_COLUMN(d, "extra_time", n, i, e[i].time_ns - e[i].n_samples * weight_ns);
}

static void write_element(struct reply *reply, const char *tag, const char *class, const char *text)
{
	g_autofree char *escaped = web_escape(text);
	if (*text)
		reply_printf(reply, "<%s class='%s'>%s</%s>\n", tag, class, escaped, tag);
}

static void write_page(const struct query *q, const struct profile *p, const char *data)
{
	g_autofree char *title = caption_title(p);
	g_autofree char *facts = caption_facts(p);
	g_autofree char *caveats = caption_caveats(p, &q->request->filter);
	reply_printf(q->reply,
		     "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
		     "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
		     "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		     "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
		     "<meta name='generator' content='profd " PROFD_VERSION "'>\n");
	g_autofree char *style = web_complete_style(web_page_style);
	g_autofree char *script = web_complete_script(web_page_script);
	write_element(q->reply, "title", "", title);
	reply_printf(q->reply, "<style>\n%s</style>\n<body>\n<header>\n", style);
	write_element(q->reply, "h1", "", title);
	write_element(q->reply, "p", "facts", facts);
	write_element(q->reply, "p", "caveat", caveats);
	for (guint i = 0; i < p->notes->len; i++)
		write_element(q->reply, "p", "caveat", p->notes->pdata[i]);
	reply_printf(q->reply, "</header>\n%s<script id='data' type='application/json'>",
		     web_page_body);
	reply_bytes(q->reply, data, strlen(data));
	reply_printf(q->reply, "</script>\n<script>\n'use strict';\n%s</script>\n", script);
}

int export_html(const struct query *q, const struct profile *p)
{
	reply_progress(q->reply, "Making the page", 0, 2);
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, ALPHABETICAL);
	auto_free(time_grid) grid =
		time_grid_new(p, tree, q->merged || q->sources->len > 1, WANTED_ENTRIES);
	reply_progress(q->reply, "Making the page", 1, 2);
	auto_free(web_data) d = web_data_new(p->measure);
	add_tree(d, p, tree);
	add_threads(d, p);
	add_columns(d, grid);
	add_entries(d, grid);
	g_autofree char *data = web_data_text(d);
	write_page(q, p, data);
	return 0;
}
