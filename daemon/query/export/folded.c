/* Exports folded stacks, the input of flame graph tools. Each distinct stack is one line of the
 * form "root;...;leaf COUNT", and the lines are in alphabetical order. */
#include <inttypes.h>

#include "query/costs/call_tree.h"
#include "query/report/view.h"

int export_folded(const struct query *q, const struct profile *p)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_LABEL, ALPHABETICAL);
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree size_t *line_lengths = g_new0(size_t, tree->n_nodes);
	uint64_t sum_ns = 0;
	for (uint32_t i = 1; i < tree->n_nodes; i++) {
		const struct call_node *node = &tree->nodes[i];
		g_string_truncate(line, line_lengths[node->parent]);
		if (node->parent)
			g_string_append_c(line, ';');
		size_t start = line->len;
		g_string_append(line, profile_frame_function(p, node->frame)->label);
		/* The format has no escapes, so a semicolon in a name becomes a colon. */
		g_strdelimit(line->str + start, ";", ':');
		line_lengths[i] = line->len;

		uint64_t count = profile_count_part(p, node->cost.self_ns, &sum_ns);
		if (count) {
			reply_bytes(q->reply, line->str, line->len);
			reply_printf(q->reply, " %" PRIu64 "\n", count);
		}
	}
	return 0;
}
