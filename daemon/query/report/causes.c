#include "query/report/causes.h"

#include "query/reply/wording.h"

/* If the path that is shown holds less of the change than this, the report mentions other
 * callers. */
#define MAIN_PATH_SHARE 0.67

static void describe_leaves(const struct query *q, const struct cause_search *search,
			    const struct cause *cause)
{
	if (!cause->n_leaves ||
	    (cause->n_leaves == 1 && cause->leaves[0].function == cause->function))
		return;
	g_autoptr(GString) list = g_string_new(NULL);
	for (unsigned i = 0; i < cause->n_leaves; i++)
		g_string_append_printf(
			list, "%s%s %c%s", i ? ", " : "",
			profile_function(search->profile, cause->leaves[i].function)->label,
			search->of_growth ? '+' : '-',
			wording_level(cause->leaves[i].percent).text);
	reply_line(q->reply, STYLE_PLAIN, "    self time: %s", list->str);
}

void causes_describe(const struct query *q, const struct cause_search *search,
		     const struct cause *cause)
{
	reply_span(q->reply, search->of_growth ? STYLE_RED : STYLE_BLUE, "  %s",
		   profile_function(search->profile, cause->function)->label);
	reply_line(q->reply, STYLE_PLAIN, "%s %s from %s to %s of a core%s",
		   cause->is_self ? " itself" : "", search->of_growth ? "rose" : "fell",
		   wording_level(cause->change.before).text,
		   wording_level(cause->change.after).text,
		   cause->change.is_noise ? ", on too few samples to be sure" : "");

	g_autoptr(GString) path = g_string_new(NULL);
	cause_path(search, cause, false, path);
	if (cause->node_share < MAIN_PATH_SHARE)
		g_string_append_printf(path, " (%.0f%% of the change; it has other callers)",
				       100 * cause->node_share);
	reply_line(q->reply, STYLE_PLAIN, "    path: %s", path->str);
	describe_leaves(q, search, cause);
}
