/* The structures and constants of the symbol file format, for code that writes a file or reads all
 * of it. To look up an address, store/symbols/symbols.h is enough. docs/symbol-format.md gives the
 * bytes. */
#pragma once

#include "store/symbols/symbols.h"
#include "store/symbols/symbols_checksums.h"
#include "store/symbols/symbols_links.h"

#define SYMBOLS_MAGIC "PROFDSYM"
#define SYMBOLS_MAGIC_BYTES 8
#define SYMBOLS_VERSION 1
#define SYMBOLS_HEADER_BYTES 12
#define SYMBOLS_TRAILER_BYTES 4

/* The limits on blocks and the directory apply after decompression. A block still fits if its one
 * row has the most frames and the longest strings allowed. */
#define SYMBOLS_MAX_BLOCK_BYTES (16u << 20)
#define SYMBOLS_MAX_DIRECTORY_BYTES (1u << 20)
#define SYMBOLS_MAX_STRING_BYTES 65535
#define SYMBOLS_MAX_SEGMENTS 256
#define SYMBOLS_MAX_BLOCKS (1u << 16)

enum symbols_tag {
	SYMBOLS_TAG_INFO = 1,
	SYMBOLS_TAG_LINKS = 2,
	SYMBOLS_TAG_SEGMENTS = 3,
	SYMBOLS_TAG_BLOCKS = 4,
	SYMBOLS_TAG_CHECKSUMS = 5,
	SYMBOLS_TAG_MISSING_UNITS = 6,
};

enum symbols_flag {
	SYMBOLS_HAS_SYMTAB = 1,
	SYMBOLS_HAS_LINES = 2,
	SYMBOLS_FROM_DWARF = 4,
	/* Folded functions and split DWARF were looked for. Older versions knew of neither. */
	SYMBOLS_KNOWS_FOLDS = 8,
};

struct symbols_segment {
	uint64_t offset, size, address;
};

/* The contents of a symbol file that concern the whole object and not a particular address. */
struct symbols_head {
	const char *path, *package;
	uint64_t flags;             /* enum symbols_flag */
	struct symbols_links links; /* The links of the object itself, never of its debug file. */
	size_t n_segments;
	struct symbols_segment segments[SYMBOLS_MAX_SEGMENTS];
	int64_t built_ns; /* As in symbols_info. */
	struct symbols_checksums checksums;
	uint64_t n_missing_units; /* The units of split DWARF that were not found. */
};

/* A real function, or one inlined call of a function. Strings are never NULL. */
struct symbols_scope {
	const struct symbols_scope *caller; /* What this is inlined into; NULL if it is real. */
	const char *name, *file;
	const char *call_file;
	uint64_t entry; /* The entry address of the real function. */
	uint32_t first_line, call_line;
	uint32_t depth; /* The number of callers: less than SYMBOLS_MAX_FRAMES. */
};

/* Describes the code from its address up to that of the next row. */
struct symbols_row {
	uint64_t address;
	/* The innermost scope, or NULL if there is no function here. */
	const struct symbols_scope *scope;
	const char *file;
	uint32_t line;
	uint64_t callee; /* As symbols_callee() returns it. */
};

/* Maps the file into memory, and opens it with symbols_open(). */
int symbols_open_fd(int fd, struct symbols **ret);
const struct symbols_head *symbols_head(const struct symbols *s);

/* The blocks, one after another, hold all rows by rising address. Rows live as long as `s`. */
size_t symbols_n_blocks(const struct symbols *s);
int symbols_rows(struct symbols *s, size_t block, const struct symbols_row **ret, size_t *ret_n);
/* Finds the row that covers a file offset, and returns a copy with the offset's own address. If no
 * row covers it, or on failure, *ret has no scope and no file. Returns -ERANGE if the offset is in
 * no segment. */
int symbols_find_row(struct symbols *s, uint64_t offset, struct symbols_row *ret);
