#include "query/export/web/web_assets.h"

#include <glib.h>

#include "runtime/language.h"

#define FILE_TEXT(name) ".incbin \"" ASSETS_DIR "/" name "\"\n"
#define ASSET(symbol, files)                                                     \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files \
		".byte 0\n.popsection")

/* Scripts share one scope, and each comes after those whose constants and classes it needs. */
/* clang-format off */
#define FLAME_GRAPH_STYLE \
	FILE_TEXT("style/theme.css") \
	FILE_TEXT("style/flame_graph.css")
#define FLAME_GRAPH_SCRIPT \
	FILE_TEXT("dom.js") \
	FILE_TEXT("wording.js") \
	FILE_TEXT("call_tree.js") \
	FILE_TEXT("data.js") \
	FILE_TEXT("change.js") \
	FILE_TEXT("frames.js") \
	FILE_TEXT("tooltip.js") \
	FILE_TEXT("search.js") \
	FILE_TEXT("flame_graph.js")

ASSET(web_svg_style, FLAME_GRAPH_STYLE FILE_TEXT("style/svg.css"));
ASSET(web_svg_script, FLAME_GRAPH_SCRIPT FILE_TEXT("svg_main.js"));

ASSET(web_page_style, FLAME_GRAPH_STYLE FILE_TEXT("style/page.css"));
ASSET(web_page_body, FILE_TEXT("page.html"));
ASSET(web_page_script, FLAME_GRAPH_SCRIPT
	FILE_TEXT("recording.js")
	FILE_TEXT("time_axis.js")
	FILE_TEXT("time_painter.js")
	FILE_TEXT("time_chart.js")
	FILE_TEXT("tables.js")
	FILE_TEXT("page_main.js"));
/* clang-format on */

char *web_complete_style(const char *style)
{
	GString *text = g_string_new(NULL);
	for (const struct language *const *l = languages; *l; l++) {
		const char *name = (*l)->name;
		g_string_append_printf(text, ":root { --%s: %s; }\n.%s { --colour: var(--%s); }\n",
				       name, (*l)->shades[N_LANGUAGE_SHADES / 2], name, name);
		for (int i = 0; i < N_LANGUAGE_SHADES; i++)
			g_string_append_printf(text, ".%s%d { fill: %s; }\n", name, i,
					       (*l)->shades[i]);
	}
	return g_string_free(g_string_append(text, style), FALSE);
}

char *web_complete_script(const char *script)
{
	GString *text = g_string_new("const LANGUAGES = {");
	for (const struct language *const *l = languages; *l; l++)
		g_string_append_printf(text, " %s: \"%s\",", (*l)->name, (*l)->title);
	g_string_append_printf(text, " };\n%s", script);
	return g_string_free(text, FALSE);
}
