/* Presents the parts of a Query's answer (lines, tables, rows, bytes, warnings and progress; see
 * io.profd.Profiler.varlink) in one output format. Commands that make their own tables use it
 * too. */
#pragma once

#include <jansson.h>

#include "cli/args/formats.h"
#include "cli/terminal/output.h"

enum page_kind {
	PAGE_ONCE,
	PAGE_ENDLESS, /* Later answers continue the first answer's table. */
	PAGE_SCREEN,  /* Warnings are part of the page, and no progress is shown. */
};

struct page;

/* `out` must outlive the page. */
struct page *page_new(const struct arguments *a, const struct format *format, enum page_kind kind,
		      struct output *out);
void page_free(struct page *p);
DEFINE_AUTO_FREE(page)

/* `part` is the parameters of one reply. */
int page_add(struct page *p, json_t *part, char **ret_error);
/* Writes the output that was held back. Only a PAGE_ENDLESS page accepts more parts afterwards. */
int page_finish(struct page *p, char **ret_error);

/* Mirrors the Varlink type Column, for the tables that profctl makes itself. */
struct page_column {
	const char *key, *title, *type, *only;
};

/* `columns` ends with one that has no key. */
void page_table(struct page *p, const struct page_column columns[]);
/* Takes ownership of `cells`. */
void page_row(struct page *p, const char *style, json_t *cells);
/* Adds a line that appears only in the text format. */
void page_remark(struct page *p, const char *style, const char *format, ...) G_GNUC_PRINTF(3, 4);
