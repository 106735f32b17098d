#include "elf/names/symbol_file.h"

#include <sys/stat.h>

#include "arch/code_analysis.h"
#include "base/clock.h"
#include "elf/file/elf_file.h"
#include "elf/names/builder.h"
#include "elf/names/go_names.h"
#include "elf/names/symtab.h"
#include "elf/unwind/functions.h"
#include "runtime/examiner.h"

/* Unwind data tells where functions start and end even where nothing names them. */
static void add_extents(Elf *object, struct builder *b)
{
	g_autoptr(GArray) functions = unwind_functions(object, NULL);
	for (size_t i = 0; i < functions->len; i++) {
		const struct unwind_function *f =
			&g_array_index(functions, struct unwind_function, i);
		builder_add_plain(b, SOURCE_UNWIND, NULL, f->start, f->end);
	}
}

static void add_named_code(void *builder, const char *name, uint64_t start, uint64_t end)
{
	builder_add_plain(builder, SOURCE_SYMBOL, name, start, end);
}

/* A runtime may have tables of its own that name some of its code. */
static void add_names_of_runtimes(Elf *object, struct builder *b)
{
	for (size_t i = 0; i < MAX_RUNTIMES; i++)
		if (examiners[i] && examiners[i]->name_code)
			examiners[i]->name_code(object, add_named_code, b);
}

/* Returns the file's modification time in nanoseconds, or 0 if it is unknown or meaningless. Nix
 * and some builders of container images date every file to the first second of 1970. */
static int64_t find_build_time(int fd)
{
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0 || st.st_mtim.tv_sec <= 1 ||
	    st.st_mtim.tv_sec >= INT64_MAX / 1000000000)
		return 0;
	return timespec_ns(st.st_mtim);
}

int names_from_object(Elf *object, int fd, const char *path, const char *package, int out_fd)
{
	g_autofree char *noted = elf_file_package(object);
	bool is_unnamed = !*package || g_str_equal(package, SYMBOLS_SOME_RPM);
	struct symbols_head head = {.path = path, .package = is_unnamed && noted ? noted : package};
	head.flags = SYMBOLS_KNOWS_FOLDS;
	head.built_ns = find_build_time(fd);
	elf_file_links(object, &head.links);
	elf_file_segments(object, &head);

	auto_free(builder) b = builder_new();
	auto_free(symtab) symtab = symtab_read(object, b);
	add_extents(object, b);
	go_names_add(object, b);
	plt_add_stubs(object, symtab, b);
	symtab_add_functions(symtab, b);
	if (symtab_is_full(symtab))
		head.flags |= SYMBOLS_HAS_SYMTAB;
	else
		add_names_of_runtimes(object, b);
	auto_free(folds) folds = folds_new(object, symtab, b);
	folds_finish(folds);
	return builder_write(b, &head, out_fd);
}

/* Returns whether what has just been read is at least as good as what `saved` was made from. */
static bool is_as_good(struct symbols *saved, const struct builder *b, const struct symtab *symtab,
		       bool has_dwarf)
{
	const struct symbols_head *before = symbols_head(saved);
	if (before->flags & SYMBOLS_FROM_DWARF)
		return has_dwarf && !before->n_missing_units && builder_has_lines_of(b, saved);
	return has_dwarf || symtab_is_full(symtab) ||
	       (!(before->flags & SYMBOLS_HAS_SYMTAB) && symtab_symbols(symtab)->len > 0);
}

int names_from_debug(struct symbols *saved, const struct debug_files *files, bool with_dwarf,
		     int out_fd)
{
	struct symbols_head head = *symbols_head(saved);
	auto_free(builder) b = builder_new();
	int r = builder_add_saved(b, saved);
	if (r < 0)
		return r;

	auto_free(symtab) symtab = symtab_read(files->debug, b);
	symtab_add_functions(symtab, b);
	if (symtab_is_full(symtab))
		head.flags |= SYMBOLS_HAS_SYMTAB;
	auto_free(folds) folds = folds_new(files->debug, symtab, b);
	int n_missing = with_dwarf ? debug_info_add(files, symtab, folds, b) : -ENODATA;
	if (n_missing >= 0) {
		head.flags |= SYMBOLS_FROM_DWARF;
		head.n_missing_units = n_missing;
	}
	/* A later search may find fewer split units, as when the process and its root are gone. */
	const struct symbols_head *before = symbols_head(saved);
	bool has_more = before->flags & SYMBOLS_FROM_DWARF
				? head.n_missing_units < before->n_missing_units
				: head.flags != before->flags;
	bool is_old = !(before->flags & SYMBOLS_KNOWS_FOLDS);
	if (!has_more && !(is_old && is_as_good(saved, b, symtab, n_missing >= 0)))
		return -ENODATA;
	head.flags |= SYMBOLS_KNOWS_FOLDS;
	folds_finish(folds);
	return builder_write(b, &head, out_fd);
}
