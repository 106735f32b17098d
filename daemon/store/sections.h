/* The container format of packs, pins and the other binary files in a target's folder, except
 * symbol files. A file is a magic, a version, and a series of tagged sections.
 *
 * Each section is compressed and checksummed separately, so a reader pays only for the sections
 * that it asks for, and never sees a tag that it does not know. A tag may repeat.
 * docs/file-format.md gives the bytes. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/cursor.h"

struct sections_format {
	const char *magic; /* 8 characters. */
	uint32_t version;  /* The version that we write, and the newest that we read. At least 1. */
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
 * `bytes`. Returns -EBADMSG if the file is truncated, damaged or of another format, and
 * -EPROTONOSUPPORT if it is of a newer version. */
int sections_open(GBytes *bytes, const struct sections_format *format, struct sections **ret);
void sections_free(struct sections *s);
DEFINE_AUTO_FREE(sections)

uint32_t sections_version(const struct sections *s);
size_t sections_count(const struct sections *s, const char *tag);
/* Whether every section with that tag has the right checksum. */
bool sections_intact(const struct sections *s, const char *tag);
/* Returns the content of the nth section with that tag, counting from 0. The caller unrefs it.
 * Fails with -EBADMSG if the section is absent, damaged or larger than max_size. */
int sections_read(const struct sections *s, const char *tag, size_t nth, size_t max_size,
		  GBytes **ret);

/* Returns the content of a file's first section, and reads nothing else of the file, so damage
 * further on goes unnoticed. Returns -ENODATA unless that section has the tag and is plain, and
 * otherwise fails as sections_open() and sections_read() do. */
int sections_read_first(int fd, const struct sections_format *format, const char *tag,
			size_t max_size, GBytes **ret);
