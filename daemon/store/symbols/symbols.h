/* Reads a symbol file, which holds the function names, source lines and inlined calls that
 * profd-elf extracted from one object. With it, frames can be named after the object itself is
 * gone. docs/symbol-format.md gives the bytes.
 *
 * Strings are raw bytes, and names are still mangled. They live as long as the struct symbols, and
 * are "" where unknown, never NULL. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "store/symbols/symbols_variant.h"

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
	bool lacks_split_units; /* Some of its .dwo files were not found. */
	int64_t built_ns; /* When the object was last modified, since 1970, or 0 if unknown. */
};

struct symbols_frame {
	const char *name;
	const char *file; /* The source file that `line` is in. */
	uint32_t line; /* The executing line, or that of the call to the next inner frame; or 0. */
	const char *function_file; /* The source file that defines the function, at `first_line`. */
	uint32_t first_line;
	uint64_t checksum; /* The checksum of `file`, from symbols_checksums_find(). */
};

#define SYMBOLS_MAX_FRAMES 64

struct symbols_location {
	uint64_t address; /* The virtual address in the ELF file, as objdump shows it. */
	/* Where the function starts, even if it has no name. It equals `address` if that is
	 * unknown. */
	uint64_t function_address;
	/* There is at least one frame. The real function comes first, then the functions inlined
	 * into it, with the innermost last. */
	size_t n_frames;
	struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
};

struct symbols;

/* Opens a symbol file, and keeps a reference to `bytes`. Returns -EBADMSG if the file is damaged,
 * and -EPROTONOSUPPORT if a newer version wrote it. */
int symbols_open(GBytes *bytes, struct symbols **ret);
void symbols_free(struct symbols *s);
DEFINE_AUTO_FREE(symbols)

const struct symbols_info *symbols_info(const struct symbols *s);
/* Describes the code at a file offset, which may be in a variant. -EBADMSG if that part of the file
 * is damaged. */
int symbols_lookup(struct symbols *s, uint64_t offset, struct symbols_location *ret);

/* If the instruction at this offset is known to call one of several folded functions, returns that
 * function's address, in its variant. Otherwise returns 0. */
uint64_t symbols_callee(struct symbols *s, uint64_t offset);
/* Returns `offset` in the variant of `callee` if it lies in that function's code. Otherwise, as
 * after a tail call, returns it unchanged. */
uint64_t symbols_enter(struct symbols *s, uint64_t callee, uint64_t offset);
