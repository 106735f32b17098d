/* For tests that build programs with real tools and have profd-elf name their code. Each test runs
 * in a scratch folder of its own, which is also the root that the programs are taken to run under.
 */
#pragma once

#include "store/symbols/symbols_format.h"
#include "tests/unit/unit.h"
#include "track/elf_client/elf_job.h"

struct naming {
	struct scratch *scratch;
	int symbols_fd;
	/* /usr/lib/debug, and the folder "host-debug" by its path on the host. */
	const char *debug_dirs[3];
	struct elf_options options;
};

int naming_setup(void **state);
int naming_teardown(void **state);
#define naming_test(f) cmocka_unit_test_setup_teardown(f, naming_setup, naming_teardown)

/* Runs a script that must succeed, in which $SRC is tests/workloads/names and these are commands:
 *   build FILE [FLAG]...       compiles first.c and second.c with $CC, or gcc
 *   split FILE DEBUG           moves the symbols and DWARF into a file of their own
 *   place FILE DEBUG FOLDER    moves DEBUG to where FILE's build-id leads under FOLDER */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same, with its output. The caller g_free()s it. */
char *shell_output(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct extent {
	uint64_t start, size;
};

/* Where nm says that a function is; of several with that name, the nth by address. */
struct extent extent_of(const char *file, const char *function, unsigned nth);

/* Saves the names of a file as those of a new object, and returns that object's id. */
struct object_id naming_save(const struct naming *n, const char *file);
void naming_save_as(const struct naming *n, const char *file, const struct object_id *id);
struct symbols *naming_load(const struct naming *n, const struct object_id *id);
struct symbols *naming_read(const struct naming *n, const char *file);

/* Looks up an address as nm gives it. The result lasts until the next call. */
const struct symbols_location *locate(struct symbols *s, uint64_t address);
/* The name at the start of a function, which `original` still has the symbol of. */
const char *name_at(struct symbols *s, const char *original, const char *function);

/* For each byte of each function of `original`, the chain of inlined calls with its files and lines
 * must be what llvm-symbolizer finds in `original`. */
void assert_agrees_with_llvm(struct symbols *s, const char *original);
