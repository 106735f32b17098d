/* The style sheets, scripts and markup in assets/ are embedded in the program at build time, joined
 * into the strings that the SVG and HTML exports need. */
#pragma once

extern const char web_svg_style[], web_svg_script[];
extern const char web_page_style[], web_page_body[], web_page_script[];

/* These return a style sheet or a script from above, preceded by the colours or the titles that it
 * needs from the table of languages. The caller g_free()s the result. */
char *web_complete_style(const char *style);
char *web_complete_script(const char *script);
