/* Collects what each source (unwind data, symbol tables, DWARF, Go's tables) says about an object's
 * code, and flattens it into the rows of a symbol file. Ranges may be added in any order and may
 * overlap. A "scope" is a function or one inlined call of a function.
 *
 * Addresses are the ELF file's virtual addresses, and a range excludes its end. Strings are copied,
 * and NULL stands for "". */
#pragma once

#include "store/symbols/symbols_format.h"

/* Where functions overlap, the later source in this list wins. */
enum builder_source {
	SOURCE_UNWIND, /* Only the extent of a function. */
	SOURCE_SAVED,  /* The names in an earlier symbol file. */
	SOURCE_LABEL,  /* A symbol without a size. */
	SOURCE_SYMBOL,
	SOURCE_DWARF,
	SOURCE_FOLD, /* Code that several functions share. It has no lines. */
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

/* Returns the builder's own copy of a string. Equal strings get the same pointer. The builder
 * recognises such a copy by its pointer, so passing it back in is faster than passing other
 * strings. */
const char *builder_string(struct builder *b, const char *string);

/* These two create a scope, which covers no code until it is passed to builder_add_range(). If a
 * call is inlined too deeply, builder_add_inlined() returns `caller` instead. */
const struct symbols_scope *builder_add_function(struct builder *b, uint64_t entry,
						 const struct builder_function *function);
const struct symbols_scope *builder_add_inlined(struct builder *b,
						const struct symbols_scope *caller,
						const struct builder_function *function,
						const char *call_file, uint32_t call_line);

/* Assigns a range of code to a scope. Within one source the most deeply inlined scope wins, so a
 * caller's range may include the calls that are inlined into it. */
void builder_add_range(struct builder *b, enum builder_source source,
		       const struct symbols_scope *scope, uint64_t start, uint64_t end);
/* Adds a function that has one contiguous range and no source file. `name` may be NULL. */
void builder_add_plain(struct builder *b, enum builder_source source, const char *name,
		       uint64_t start, uint64_t end);
/* Sets the source line of a range. For inlined code, this is the line in the innermost scope. */
void builder_add_line(struct builder *b, uint64_t start, uint64_t end, const char *file,
		      uint32_t line);
/* Says that the call which returns to `address` goes to `callee` (see symbols_callee()). */
void builder_add_call(struct builder *b, uint64_t address, uint64_t callee);
/* Records the checksum of a source file's content (see store/symbols/symbols_checksums.h). */
void builder_add_checksum(struct builder *b, const char *file, uint64_t checksum);

/* The lines that were added between two calls of builder_n_lines(), by rising address. */
struct builder_lines {
	size_t first, end;
};

size_t builder_n_lines(const struct builder *b);

/* One of the functions that were folded into one (store/symbols/symbols_variant.h). */
struct builder_variant {
	const struct symbols_scope *scope;
	/* Whether DWARF has given it ranges. Those of the first variant are at their own addresses,
	 * and are moved. Any other's must have been added in its variant. */
	bool has_ranges;
	struct builder_lines lines; /* Those of these that are in its ranges are copied to it. */
};

struct builder_fold {
	const struct symbols_scope *scope; /* What stands for all of them. */
	size_t n_variants;
	struct builder_variant variants[];
};

/* Call this last. `folds` maps entry addresses to struct builder_fold. */
void builder_fold(struct builder *b, GHashTable *folds);
void builder_rename(struct builder *b, const struct symbols_scope *scope, const char *name);

/* Adds the scopes and lines of an earlier symbol file, without its variants. `saved` must outlive
 * the builder. */
int builder_add_saved(struct builder *b, struct symbols *saved);
/* Returns whether all the code that has a source line in `saved` has one in the builder too. */
bool builder_has_lines_of(const struct builder *b, struct symbols *saved);

/* Returns the starts and ends of all ranges added so far, as sorted uint64_t. The caller unrefs the
 * array. */
GArray *builder_boundaries(const struct builder *b);
bool builder_has_source(const struct builder *b, enum builder_source source);

/* Writes the symbol file. Its flags are those of `head`, plus SYMBOLS_HAS_LINES and
 * SYMBOLS_HAS_SYMTAB if the added data implies them. */
int builder_write(struct builder *b, const struct symbols_head *head, int fd);
