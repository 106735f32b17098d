/* Collects what each source knows of an object's code, in any order and overlapping as it may, and
 * flattens that into the rows of a symbol file. Addresses are the ELF file's own; a range excludes
 * its end. Strings are copied, and NULL stands for "". */
#pragma once

#include "store/symbols/symbols_format.h"

/* Where functions overlap, the later source in this list wins. */
enum builder_source {
	SOURCE_UNWIND, /* Only the extent of a function. */
	SOURCE_SAVED,  /* The names in an earlier symbol file. */
	SOURCE_LABEL,  /* A symbol without a size. */
	SOURCE_SYMBOL,
	SOURCE_DWARF,
	SOURCE_GO,
};

struct builder_function {
	const char *name;
	const char *file; /* Where it is defined. */
	uint32_t first_line;
};

struct builder;

struct builder *builder_new(void);
void builder_free(struct builder *b);
DEFINE_AUTO_FREE(builder)

/* The builder's own copy of a string. Passing such a copy back in is quicker than passing others.
 */
const char *builder_string(struct builder *b, const char *string);

/* These two make a scope, which covers no code until builder_add_range() is called with it. A call
 * that is inlined too deeply yields `caller`. */
const struct symbols_scope *builder_add_function(struct builder *b, uint64_t entry,
						 const struct builder_function *function);
const struct symbols_scope *builder_add_inlined(struct builder *b,
						const struct symbols_scope *caller,
						const struct builder_function *function,
						const char *call_file, uint32_t call_line);

/* Within one source the most deeply inlined scope wins, so a caller's range may span its calls. */
void builder_add_range(struct builder *b, enum builder_source source,
		       const struct symbols_scope *scope, uint64_t start, uint64_t end);
/* A function that is all in one piece, and of which at most the name is known. */
void builder_add_plain(struct builder *b, enum builder_source source, const char *name,
		       uint64_t start, uint64_t end);
/* The source line of the innermost scope. */
void builder_add_line(struct builder *b, uint64_t start, uint64_t end, const char *file,
		      uint32_t line);
/* Of a source file's content, as store/symbols/symbols_checksums.h has it. */
void builder_add_checksum(struct builder *b, const char *file, uint64_t checksum);

/* Adds all that an earlier symbol file holds. It must outlive the builder. */
int builder_add_saved(struct builder *b, struct symbols *saved);

/* Where the ranges added so far start and end, as sorted uint64_t. The caller unrefs the array. */
GArray *builder_boundaries(const struct builder *b);
bool builder_has_source(const struct builder *b, enum builder_source source);

/* Writes the symbol file. To the head's flags it adds those that follow from what was added. */
int builder_write(struct builder *b, const struct symbols_head *head, int fd);
