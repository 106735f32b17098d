/* The container of slot files and symbol files: a magic, a version, and a row of tagged sections.
 * Each section is compressed and checksummed by itself, so a reader pays only for those that it
 * asks for and never sees a tag that it does not know. A tag may repeat. docs/file-format.md gives
 * the bytes. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/cursor.h"

struct sections_format {
	const char *magic; /* 8 characters. */
	uint32_t version;  /* The one that we write, and the newest that we read. From 1. */
};

/* Values for `level`. Any other zstd level works too. */
#define SECTION_PLAIN 0
#define SECTION_FAST 1

/* Starts a file, which sections_finish() takes over. */
GByteArray *sections_begin(const struct sections_format *format);
/* `tag` is 4 characters. Content that compression would not shrink is stored plain. */
void sections_add(GByteArray *file, const char *tag, const GByteArray *content, int level);
GBytes *sections_finish(GByteArray *file);

struct sections;

/* Checks the header and every section's tag and sizes, but no content. Keeps a reference to
 * `bytes`. -EBADMSG: cut, damaged or of another format. -EPROTONOSUPPORT: a newer version. */
int sections_open(GBytes *bytes, const struct sections_format *format, struct sections **ret);
void sections_free(struct sections *s);
DEFINE_AUTO_FREE(sections)

uint32_t sections_version(const struct sections *s);
size_t sections_count(const struct sections *s, const char *tag);
/* Whether every section with that tag has the right checksum. */
bool sections_intact(const struct sections *s, const char *tag);
/* The content of the nth section with that tag, counting from 0; the caller unrefs it. -EBADMSG if
 * it is absent, damaged or would be larger than max_size. */
int sections_read(const struct sections *s, const char *tag, size_t nth, size_t max_size,
		  GBytes **ret);

static inline struct cursor sections_cursor(GBytes *content)
{
	return cursor_make(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}
