/* The files of assets/, joined at build time into what each picture needs. */
#pragma once

extern const char web_svg_style[], web_svg_script[];
extern const char web_page_style[], web_page_body[], web_page_script[];

/* Each returns one of those after what it needs of the table of languages. The caller g_free()s it.
 */
char *web_complete_style(const char *style);
char *web_complete_script(const char *script);
