#include "query/export/svg.h"

#include "query/call_tree.h"
#include "query/export/caption.h"
#include "query/export/web_assets.h"
#include "query/export/web_data.h"
#include "query/views.h"
#include "query/wording.h"

/* In pixels. assets/flame_graph.js draws the same rows. */
#define WIDTH 1200
#define MARGIN 20
#define HEADER_HEIGHT 100
#define ROW_HEIGHT 20
#define MIN_ROWS 4
#define CHARACTER_WIDTH 6.7
#define LABEL_PADDING 4
#define MIN_BOX_WIDTH 0.3

static void write_text(struct reply *reply, const char *attributes, const char *text)
{
	g_autofree char *escaped = web_escape(text);
	reply_printf(reply, "<text %s>%s</text>", attributes, escaped);
}

static double box_width(const struct svg_graph *g, const struct svg_node *node)
{
	return (WIDTH - 2 * MARGIN) * profile_percent(g->profile, node->cost.total_ns) / 100;
}

static void write_label(struct reply *reply, const char *label, double x, unsigned y, double width)
{
	long room = (long)((width - 2 * LABEL_PADDING) / CHARACTER_WIDTH);
	g_autofree char *shortened = NULL;
	if (g_utf8_strlen(label, -1) > room) {
		if (room < 3)
			return;
		g_autofree char *start = g_utf8_substring(label, 0, room - 1);
		shortened = g_strconcat(start, "…", NULL);
	}
	g_autofree char *place = g_strdup_printf("x='%.1f' y='%.1f'", x + LABEL_PADDING, y + 13.5);
	write_text(reply, place, shortened ?: label);
}

static void write_box(const struct svg_graph *g, const struct svg_node *node, double x,
		      struct reply *reply)
{
	static const struct function all = {.label = "all", .kind = FUNCTION_MARKER};
	const struct function *f = node->function ?: &all;
	g_autofree char *label = web_escape(f->label);
	g_autofree char *share =
		web_escape(wording_share(node->cost.total_ns, g->profile->time_ns).text);
	reply_printf(reply, "<g class='frame %s%u'><title>%s (%s, %s)</title>",
		     web_kind_class(f->kind), web_shade(f), label,
		     wording_count(node->cost.n_total, "sample").text, share);

	double width = box_width(g, node);
	unsigned y = node->depth * ROW_HEIGHT;
	reply_printf(reply, "<rect x='%.2f' y='%u' width='%.2f' height='%d' rx='2'/>", x, y,
		     width - MIN(1, width / 4), ROW_HEIGHT - 1);
	write_label(reply, f->label, x, y, width);
	reply_printf(reply, "</g>\n");
}

static void write_boxes(const struct svg_graph *g, struct reply *reply)
{
	reply_printf(reply, "<g id='frames' transform='translate(%d,%d)'>\n", MARGIN, HEADER_HEIGHT);
	g_autofree double *next_x = g_new0(double, g->n_nodes + 1); /* By depth. */
	for (const struct svg_node *node = g->nodes; node < g->nodes + g->n_nodes; node++) {
		double x = next_x[node->depth + 1] = next_x[node->depth];
		next_x[node->depth] += box_width(g, node);
		if (box_width(g, node) >= MIN_BOX_WIDTH)
			write_box(g, node, x, reply);
	}
	if (!box_width(g, g->nodes))
		write_text(reply, "class='empty' x='50%' y='40'", "No samples recorded.");
	reply_printf(reply, "</g>\n");
}

/* Returns the x of the next entry. */
static size_t write_key(struct reply *reply, size_t x, const char *class, const char *name)
{
	reply_printf(reply,
		     "<rect class='%s' x='%zu' y='75' width='11' height='11' rx='2'/>"
		     "<text class='caption' x='%zu' y='85'>%s</text>\n",
		     class, x, x + 16, name);
	return x + 32 + 7 * strlen(name);
}

static void write_header(const struct svg_graph *g, const char *title, struct reply *reply)
{
	write_text(reply, "class='heading' x='20' y='35'", title);
	g_autofree char *facts = caption_facts(g->profile);
	write_text(reply, "class='caption' x='20' y='62'", facts);

	size_t x = write_key(reply, MARGIN, "native2", "native");
	x = write_key(reply, x, "kernel2", "kernel");
	x = write_key(reply, x, "python2", "Python");
	x = write_key(reply, x, "jit2", "JIT");
	g_autofree char *place = g_strdup_printf("class='caption' x='%zu' y='85'", x + 16);
	g_autofree char *caveats = caption_caveats(g->profile, g->filter);
	write_text(reply, place, caveats);
}

static void write_data(const struct svg_graph *g, struct reply *reply)
{
	const struct svg_node *nodes = g->nodes;
	auto_free(web_data) d = web_data_new(g->profile->measure);
	WEB_DATA_COLUMN(d, "depth", g->n_nodes, i, nodes[i].depth);
	WEB_DATA_COLUMN(d, "function", g->n_nodes, i,
			i ? web_data_function(d, nodes[i].profile, nodes[i].function) : 0);
	WEB_DATA_COLUMN(d, "self_time", g->n_nodes, i, nodes[i].cost.self_ns);
	WEB_DATA_COLUMN(d, "self_count", g->n_nodes, i, nodes[i].cost.n_self);
	WEB_DATA_COLUMN(d, "active_time", 1, i, g->profile->sum.active_ns);
	g_autofree char *text = web_data_text(d);
	reply_printf(reply, "<metadata id='data'>%s</metadata>\n", text);
}

void svg_write(const struct svg_graph *g, struct reply *reply)
{
	unsigned n_rows = MIN_ROWS;
	for (const struct svg_node *node = g->nodes; node < g->nodes + g->n_nodes; node++)
		if (box_width(g, node) >= MIN_BOX_WIDTH)
			n_rows = MAX(n_rows, node->depth + 1);
	unsigned height = HEADER_HEIGHT + n_rows * ROW_HEIGHT + MARGIN;

	g_autofree char *title = caption_title(g->profile);
	g_autofree char *escaped_title = web_escape(title);
	reply_printf(reply,
		     "<?xml version='1.0' encoding='UTF-8'?>\n"
		     "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%u' "
		     "viewBox='0 0 %d %u'>\n"
		     "<title>%s</title>\n<style><![CDATA[\n%s]]></style>\n"
		     "<rect class='paper' width='100%%' height='100%%'/>\n",
		     WIDTH, height, WIDTH, height, escaped_title, web_svg_style);
	write_header(g, title, reply);
	write_boxes(g, reply);
	write_data(g, reply);
	reply_printf(reply, "<script><![CDATA[\n'use strict';\n%s]]></script>\n</svg>\n",
		     web_svg_script);
}

int export_svg(const struct query *q, const struct profile *p)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, ALPHABETICAL);
	g_autofree struct svg_node *nodes = g_new(struct svg_node, tree->n_nodes);
	size_t n_nodes = 0;
	for (uint32_t i = 0; i < tree->n_nodes; i++) {
		const struct call_node *node = &tree->nodes[i];
		if (!i || node->cost.n_total)
			nodes[n_nodes++] = (struct svg_node){
				p, i ? profile_frame_function(p, node->frame) : NULL, node->depth,
				node->cost};
	}
	svg_write(&(struct svg_graph){p, &q->request->filter, nodes, n_nodes}, q->reply);
	return 0;
}
