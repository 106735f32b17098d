/* `dump --format svg` and `diff --format svg` write a flame graph as one file. The file is a
 * complete picture even where no script runs, as in an <img> or a converter. In a browser, its
 * script redraws the graph from embedded data and adds zoom and search.
 *
 * In a comparison, a box's width is its time in both ranges together, so that code which went away
 * is as visible as code which is new. */
#include <math.h>

#include "query/costs/comparison.h"
#include "query/export/web/caption.h"
#include "query/export/web/web_assets.h"
#include "query/export/web/web_data.h"
#include "query/model/code_class.h"
#include "query/reply/wording.h"
#include "query/report/view.h"

/* The layout, in pixels. assets/flame_graph.js must draw rows of the same size. */
#define WIDTH 1200
#define MARGIN 20
#define HEADER_HEIGHT 100
#define ROW_HEIGHT 20
#define MIN_ROWS 4
#define CHARACTER_WIDTH 6.7
#define LABEL_PADDING 4
#define MIN_BOX_WIDTH 0.3

/* In a comparison, red (grew) and blue (shrank) each have this many shades. */
#define N_CHANGE_SHADES 4

struct box {
	const struct function *function; /* NULL for the root. */
	uint32_t depth;
	struct cost cost, before;
};

struct graph {
	const struct profile *profile;
	struct comparison comparison; /* Set only if the profile has a baseline. */
	struct box *boxes;            /* In depth-first order, the root first. */
	size_t n_boxes;
};

static void write_text(struct reply *reply, const char *attributes, const char *text)
{
	g_autofree char *escaped = web_escape(text);
	reply_printf(reply, "<text %s>%s</text>", attributes, escaped);
}

static double box_size(const struct graph *g, const struct box *box)
{
	if (!g->profile->baseline)
		return (double)box->cost.total_ns;
	struct change change = comparison_total(&g->comparison, &box->before, &box->cost);
	return change.before + change.after;
}

static double box_width(const struct graph *g, const struct box *box)
{
	double size = box_size(g, box);
	return size > 0 ? (WIDTH - 2 * MARGIN) * size / box_size(g, g->boxes) : 0;
}

/* Shortens a label to `room` characters, as fitLabel() in assets/flame_graph.js does. A name that
 * is too long loses its outer scopes first, and then its end. */
static char *fit_label(const char *label, long room)
{
	const char *rest = label;
	while (g_utf8_strlen(rest, -1) + (rest > label) > room) {
		size_t length = strspn(rest, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
		if (!length || !g_str_has_prefix(rest + length, "::"))
			break;
		rest += length + strlen("::");
	}
	g_autofree char *text = g_strconcat(rest > label ? "…" : "", rest, NULL);
	if (g_utf8_strlen(text, -1) <= room)
		return g_steal_pointer(&text);
	*g_utf8_offset_to_pointer(text, room - 1) = '\0';
	return g_strconcat(text, "…", NULL);
}

static void write_label(struct reply *reply, const char *label, double x, unsigned y, double width)
{
	long room = (long)((width - 2 * LABEL_PADDING) / CHARACTER_WIDTH);
	if (room < 3)
		return;
	g_autofree char *text = fit_label(label, room);
	g_autofree char *place = g_strdup_printf("x='%.1f' y='%.1f'", x + LABEL_PADDING, y + 13.5);
	write_text(reply, place, text);
}

static void open_plain_box(const struct graph *g, const struct box *box, const struct function *f,
			   const char *label, struct reply *reply)
{
	g_autofree char *share =
		web_escape(wording_share(box->cost.total_ns, g->profile->time_ns).text);
	reply_printf(reply, "<g class='frame %s%u'><title>%s (%s, %s)</title>", code_class_name(f),
		     web_shade(f), label, wording_count(box->cost.n_total, "sample").text, share);
}

/* The colours are those of changeClass() in assets/change.js. */
static void open_changed_box(const struct graph *g, const struct box *box, const char *label,
			     struct reply *reply)
{
	struct change c = comparison_total(&g->comparison, &box->before, &box->cost);
	double strength = fabs(c.after - c.before) / (c.after + c.before);
	int shade = MIN((int)(strength * N_CHANGE_SHADES), N_CHANGE_SHADES - 1);
	reply_printf(reply,
		     "<g class='frame %s%d'><title>%s (from %.1f%% to %.1f%% of a core%s)</title>",
		     c.is_noise           ? "same"
		     : c.after > c.before ? "grew"
					  : "shrank",
		     c.is_noise ? 0 : shade, label, c.before, c.after,
		     c.is_noise ? ", within noise" : "");
}

static void write_box(const struct graph *g, const struct box *box, double x, struct reply *reply)
{
	static const struct function all = {.label = "all", .kind = FUNCTION_MARKER};
	const struct function *f = box->function ?: &all;
	g_autofree char *label = web_escape(f->label);
	if (g->profile->baseline)
		open_changed_box(g, box, label, reply);
	else
		open_plain_box(g, box, f, label, reply);

	double width = box_width(g, box);
	unsigned y = box->depth * ROW_HEIGHT;
	reply_printf(reply, "<rect x='%.2f' y='%u' width='%.2f' height='%d' rx='2'/>", x, y,
		     width - MIN(1, width / 4), ROW_HEIGHT - 1);
	write_label(reply, f->label, x, y, width);
	reply_printf(reply, "</g>\n");
}

static void write_boxes(const struct graph *g, struct reply *reply)
{
	reply_printf(reply, "<g id='frames' transform='translate(%d,%d)'>\n", MARGIN,
		     HEADER_HEIGHT);
	/* The next box's x at each depth. */
	g_autofree double *next_x = g_new0(double, g->n_boxes + 1);
	for (const struct box *box = g->boxes; box < g->boxes + g->n_boxes; box++) {
		double x = next_x[box->depth + 1] = next_x[box->depth];
		next_x[box->depth] += box_width(g, box);
		if (box_width(g, box) >= MIN_BOX_WIDTH)
			write_box(g, box, x, reply);
	}
	if (!box_width(g, g->boxes))
		write_text(reply, "class='empty' x='50%' y='40'", "No samples recorded.");
	reply_printf(reply, "</g>\n");
}

/* Writes one entry of the legend, and returns the x of the next entry. */
static size_t write_key(struct reply *reply, size_t x, const char *class, const char *name)
{
	reply_printf(reply,
		     "<rect class='%s' x='%zu' y='75' width='11' height='11' rx='2'/>"
		     "<text class='caption' x='%zu' y='85'>%s</text>\n",
		     class, x, x + 16, name);
	return x + 32 + 7 * strlen(name);
}

static void write_header(const struct graph *g, const struct filter *filter, const char *title,
			 struct reply *reply)
{
	write_text(reply, "class='heading' x='20' y='35'", title);
	g_autofree char *facts = caption_facts(g->profile);
	write_text(reply, "class='caption' x='20' y='62'", facts);

	size_t x = MARGIN;
	if (g->profile->baseline) {
		x = write_key(reply, x, "grew2", "grew");
		x = write_key(reply, x, "shrank2", "shrank");
		x = write_key(reply, x, "same0", "within noise");
	} else {
		x = write_key(reply, x, "native2", "native");
		x = write_key(reply, x, "kernel2", "kernel");
		for (const struct language *const *l = languages; *l; l++) {
			g_autofree char *class = g_strconcat((*l)->name, "2", NULL);
			x = write_key(reply, x, class, (*l)->title);
		}
		x = write_key(reply, x, "jit2", "JIT");
	}
	g_autofree char *place = g_strdup_printf("class='caption' x='%zu' y='85'", x + 16);
	g_autofree char *caveats = caption_caveats(g->profile, filter);
	write_text(reply, place, caveats);
}

static void write_data(const struct graph *g, struct reply *reply)
{
	const struct box *boxes = g->boxes;
	auto_free(web_data) d = web_data_new(g->profile->measure);
	WEB_DATA_COLUMN(d, "depth", g->n_boxes, i, boxes[i].depth);
	WEB_DATA_COLUMN(d, "function", g->n_boxes, i,
			i ? web_data_function(d, g->profile, boxes[i].function) : 0);
	WEB_DATA_COLUMN(d, "self_time", g->n_boxes, i, boxes[i].cost.self_ns);
	WEB_DATA_COLUMN(d, "self_count", g->n_boxes, i, boxes[i].cost.n_self);
	if (g->profile->baseline) {
		const struct exposure sides[] = {g->comparison.after, g->comparison.before};
		WEB_DATA_COLUMN(d, "before_time", g->n_boxes, i, boxes[i].before.self_ns);
		WEB_DATA_COLUMN(d, "before_count", g->n_boxes, i, boxes[i].before.n_self);
		WEB_DATA_COLUMN(d, "active_time", 2, i, llround(sides[i].active_ns));
		WEB_DATA_COLUMN(d, "milliticks", 2, i, llround(sides[i].n_ticks * 1000));
	}
	g_autofree char *text = web_data_text(d);
	reply_printf(reply, "<metadata id='data'>%s</metadata>\n", text);
}

static void write_graph(const struct graph *g, const struct filter *filter, struct reply *reply)
{
	unsigned n_rows = MIN_ROWS;
	for (const struct box *box = g->boxes; box < g->boxes + g->n_boxes; box++)
		if (box_width(g, box) >= MIN_BOX_WIDTH)
			n_rows = MAX(n_rows, box->depth + 1);
	unsigned height = HEADER_HEIGHT + n_rows * ROW_HEIGHT + MARGIN;

	g_autofree char *title = caption_title(g->profile);
	g_autofree char *escaped_title = web_escape(title);
	g_autofree char *style = web_complete_style(web_svg_style);
	reply_printf(reply,
		     "<?xml version='1.0' encoding='UTF-8'?>\n"
		     "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%u' "
		     "viewBox='0 0 %d %u'>\n"
		     "<title>%s</title>\n<style><![CDATA[\n%s]]></style>\n"
		     "<rect class='paper' width='100%%' height='100%%'/>\n",
		     WIDTH, height, WIDTH, height, escaped_title, style);
	write_header(g, filter, title, reply);
	write_boxes(g, reply);
	write_data(g, reply);
	g_autofree char *whole_script = web_complete_script(web_svg_script);
	g_autoptr(GString) script = g_string_new(whole_script);
	g_string_replace(script, "]]>", "]]]]><![CDATA[>", 0);
	reply_printf(reply, "<script><![CDATA[\n'use strict';\n%s]]></script>\n</svg>\n",
		     script->str);
}

int export_svg(const struct query *q, const struct profile *p)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, ALPHABETICAL);
	g_autofree struct cost *before = p->baseline ? comparison_baseline_costs(p, tree)
						     : g_new0(struct cost, tree->n_nodes);
	g_autofree struct box *boxes = g_new(struct box, tree->n_nodes);
	struct graph g = {.profile = p, .boxes = boxes};
	if (p->baseline)
		g.comparison = comparison_of(p);
	boxes[g.n_boxes++] = (struct box){NULL, 0, tree->nodes[0].cost, before[0]};
	for (uint32_t i = 1; i < tree->n_nodes; i++) {
		const struct call_node *node = &tree->nodes[i];
		if (node->cost.n_total || before[i].n_total)
			boxes[g.n_boxes++] = (struct box){profile_frame_function(p, node->frame),
							  node->depth, node->cost, before[i]};
	}
	write_graph(&g, &q->request->filter, q->reply);
	return 0;
}
