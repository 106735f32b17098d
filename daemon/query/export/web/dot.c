/* `dump --format dot` writes the call graph for Graphviz. A box's colour shows the function's total
 * time and its font size shows the self time, so both the hot path and the hot functions stand
 * out. */
#include <math.h>

#include "query/export/web/call_graph.h"
#include "query/export/web/caption.h"
#include "query/reply/wording.h"
#include "query/report/cells.h"
#include "query/report/view.h"

#define DEFAULT_LIMIT_PERCENT 0.5
/* These three lengths are in characters, not bytes. */
#define NAME_WIDTH 36
#define MAX_NAME_LENGTH (4 * NAME_WIDTH)
#define MAX_CAPTION_LENGTH 200

/* Appends the text, escaped for a quoted string, with a line break after every `width`
 * characters. */
static void append_text(GString *out, const char *text, long width)
{
	long column = 0;
	for (const char *c = text; *c; c = g_utf8_next_char(c)) {
		if (column++ == width) {
			g_string_append(out, "\\n");
			column = 1;
		}
		gunichar character = g_utf8_get_char(c);
		if (character == '"' || character == '\\')
			g_string_append_c(out, '\\');
		/* Graphviz may write XML, which cannot represent U+FFFE and U+FFFF. */
		g_string_append_unichar(out, (character | 1) == 0xffff ? 0xfffd : character);
		if (character == '&') /* Graphviz expands entities even in plain strings. */
			g_string_append(out, "amp;");
	}
}

/* Shortens a long text by cutting out its middle, which says less than its ends. */
static char *shorten(const char *text, long max_length)
{
	long length = g_utf8_strlen(text, -1);
	if (length <= max_length)
		return g_strdup(text);
	g_autofree char *start = g_utf8_substring(text, 0, max_length / 2 - 1);
	return g_strconcat(start, "…", g_utf8_offset_to_pointer(text, length - max_length / 2),
			   NULL);
}

/* Returns an RGB colour for a share from 0 to 1, from pale yellow through orange to deep red. The
 * square root spreads out the many small shares. */
static unsigned heat_colour(double share)
{
	static const unsigned stops[] = {0xfff9e3, 0xfee391, 0xfdb15a, 0xf7793f, 0xc62828};
	double at = sqrt(CLAMP(share, 0, 1)) * (G_N_ELEMENTS(stops) - 1);
	size_t low = MIN((size_t)at, G_N_ELEMENTS(stops) - 2);
	unsigned colour = 0;
	for (unsigned shift = 0; shift < 24; shift += 8) {
		double from = stops[low] >> shift & 0xff, to = stops[low + 1] >> shift & 0xff;
		colour |= (unsigned)lround(from + (to - from) * (at - (double)low)) << shift;
	}
	return colour;
}

static void write_heading(const struct query *q, const struct profile *p,
			  const struct call_graph *graph)
{
	g_autofree char *title = caption_title(p);
	g_autofree char *facts = caption_facts(p);
	g_autofree char *caveats = caption_caveats(p, &q->request->filter);
	g_autofree char *shown = g_strdup_printf(
		"%u of %s; a dashed call passes through the others", graph->functions->len,
		wording_count(graph->n_functions_sampled, "function").text);
	bool is_pruned = graph->functions->len < graph->n_functions_sampled;
	const char *lines[] = {title, facts, caveats, is_pruned ? shown : "",
			       p->n_samples ? "" : "No samples recorded."};

	g_autoptr(GString) label = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		g_autofree char *line = shorten(lines[i], MAX_CAPTION_LENGTH);
		append_text(label, line, MAX_CAPTION_LENGTH);
		g_string_append(label, *line ? "\\l" : "");
	}
	reply_printf(
		q->reply,
		"digraph profile {\n"
		"graph [label=\"%s \\l\" labelloc=t labeljust=l fontname=Helvetica fontsize=14 "
		"pad=0.3 nodesep=0.25 ranksep=0.3]\n"
		"node [shape=box style=\"filled,rounded\" fontname=Helvetica "
		"color=\"#00000030\" margin=\"0.14,0.07\"]\n"
		"edge [fontname=Helvetica fontsize=10 fontcolor=\"#555b66\" arrowsize=0.7]\n",
		label->str);
}

static void write_function(const struct profile *p, uint32_t index, struct reply *reply)
{
	const struct function *f = profile_function(p, index);
	g_autoptr(GString) label = g_string_new(NULL);
	g_autofree char *name = shorten(f->label, MAX_NAME_LENGTH);
	long length = g_utf8_strlen(name, -1), n_lines = (length - 1) / NAME_WIDTH + 1;
	append_text(label, name, (length + n_lines - 1) / n_lines);
	g_string_append_printf(label, "\\ntotal %s",
			       wording_share(f->cost.total_ns, p->time_ns).text);
	if (f->cost.self_ns)
		g_string_append_printf(label, "\\nself %s",
				       wording_share(f->cost.self_ns, p->time_ns).text);

	double total = profile_percent(p, f->cost.total_ns) / 100;
	double self = profile_percent(p, f->cost.self_ns) / 100;
	reply_printf(reply,
		     "f%u [label=\"%s\" fontsize=%.0f fillcolor=\"#%06x\" fontcolor=\"%s\"]\n",
		     index, label->str, 11 + 20 * sqrt(self), heat_colour(total),
		     total > 0.75 ? "#ffffff" : "#221a14");
}

static void write_edge(const struct profile *p, const struct call_edge *e, struct reply *reply)
{
	double share = profile_percent(p, e->time_ns) / 100;
	/* The palest colours would not show as a line. */
	unsigned colour = share < 0.05 ? 0xa9a49b : heat_colour(MAX(share, 0.25));
	reply_printf(reply,
		     "f%u -> f%u [label=\" %s\" color=\"#%06x\" penwidth=%.1f weight=%.0f%s]\n",
		     e->caller, e->callee, wording_share(e->time_ns, p->time_ns).text, colour,
		     0.8 + 4 * share, 1 + 99 * share, e->is_indirect ? " style=dashed" : "");
}

int export_dot(const struct query *q, const struct profile *p)
{
	double limit_percent = DEFAULT_LIMIT_PERCENT;
	int r = request_option(q->request, "limit") ? cells_limit(q, 0, &limit_percent) : 0;
	if (r < 0)
		return r;
	auto_free(call_graph) graph =
		call_graph_new(p, (uint64_t)ceil((double)p->time_ns * limit_percent / 100));
	write_heading(q, p, graph);
	for (guint i = 0; i < graph->functions->len; i++)
		write_function(p, g_array_index(graph->functions, uint32_t, i), q->reply);
	for (guint i = 0; i < graph->edges->len; i++)
		write_edge(p, &g_array_index(graph->edges, struct call_edge, i), q->reply);
	reply_printf(q->reply, "}\n");
	return 0;
}
