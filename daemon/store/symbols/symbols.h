/* Reads a symbol file: what profd-elf saved of one object, so that its frames can be named after
 * the object is gone. docs/symbol-format.md gives the bytes. Strings are raw and still mangled;
 * they live as long as the struct symbols, and are "" where unknown, never NULL. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

/* Stands for the package of an object that came with an RPM whose name is not known. */
#define SYMBOLS_SOME_RPM "debuginfo"

struct symbols_info {
	const char *path;     /* Where the process saw the object. */
	const char *build_id; /* In hex. */
	/* The Debian package that the object came with. For other systems, its debug package:
	 * NAME-debuginfo, NAME-dbg or SYMBOLS_SOME_RPM. "" if unknown. */
	const char *package;
	bool has_symtab; /* Local functions are named too, not just the exported ones. */
	bool has_lines;
	int64_t built_ns; /* When the object was last modified, since 1970; or 0. */
};

struct symbols_frame {
	const char *name;
	const char *file; /* Of `line`. */
	uint32_t line;    /* The executing line, or the call of the next inner frame; or 0. */
	const char *function_file; /* Of `first_line`: where the function is defined. */
	uint32_t first_line;
	uint64_t checksum; /* Of `file`, as symbols_checksums_find() gives it. */
};

#define SYMBOLS_MAX_FRAMES 64

struct symbols_location {
	uint64_t address; /* As the ELF file counts, and as objdump shows it. */
	/* Where the function starts, also if it has no name. `address` if not even that is known.
	 */
	uint64_t function_address;
	/* At least one: the real function first, then those inlined into it, the innermost last. */
	size_t n_frames;
	struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
};

struct symbols;

/* Keeps a reference to `bytes`. -EBADMSG: damaged. -EPROTONOSUPPORT: from a newer version. */
int symbols_open(GBytes *bytes, struct symbols **ret);
void symbols_free(struct symbols *s);
DEFINE_AUTO_FREE(symbols)

const struct symbols_info *symbols_info(const struct symbols *s);
/* Describes the code at a file offset. -EBADMSG if that part of the file is damaged. */
int symbols_lookup(struct symbols *s, uint64_t offset, struct symbols_location *ret);
