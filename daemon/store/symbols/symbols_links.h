/* What an ELF file says about its debug data: whether it holds any, and where more may be found.
 * profd-elf extracts these links. The daemon, which parses no ELF itself, uses them to open the
 * debug files. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"

#define SYMBOLS_MAX_BUILD_ID_BYTES 64

/* Strings are "" where the file has no such thing. */
struct symbols_links {
	bool has_dwarf;
	bool has_debug_frame;
	char build_id[2 * SYMBOLS_MAX_BUILD_ID_BYTES + 1]; /* In hex. */
	/* From .gnu_debuglink: a name without a folder, and the CRC-32 of that file. */
	char debuglink[NAME_MAX + 1];
	uint32_t debuglink_crc;
	/* From .gnu_debugaltlink: the file into which dwz moved what several objects share. */
	char alt_path[1024];
	char alt_build_id[2 * SYMBOLS_MAX_BUILD_ID_BYTES + 1];
};

void symbols_links_encode(const struct symbols_links *links, GByteArray *out);
/* Fails the cursor unless the build-ids and the debuglink are safe to use as components of a
 * path. */
void symbols_links_decode(struct cursor *c, struct symbols_links *ret);
