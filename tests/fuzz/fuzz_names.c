/* Fuzzes the reading of names from an ELF file: its links, symbol tables, stubs and DWARF. Whatever
 * is written must read back. */
#include <assert.h>
#include <sys/mman.h>

#include "elf/file/elf_file.h"
#include "elf/names/symbol_file.h"

static struct symbols *read_back(int fd)
{
	struct symbols *s = NULL;
	assert(symbols_open_fd(fd, &s) == 0);
	for (size_t i = 0; i < symbols_n_blocks(s); i++) {
		const struct symbols_row *rows;
		size_t n_rows;
		assert(symbols_rows(s, i, &rows, &n_rows) == 0);
	}
	return s;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree void *copy = g_memdup2(data, size);
	g_autoptr(Elf) elf = elf_file_open_memory(copy, size);
	auto_close int first_fd = memfd_create("first", MFD_CLOEXEC);
	if (!elf || names_from_object(elf, -1, "/app", "", first_fd) < 0)
		return 0;
	auto_free(symbols) saved = read_back(first_fd);

	/* As its own dwz file, or libdw would open whatever path the input names. */
	g_autoptr(Elf) alt = elf_file_open_memory(copy, size);
	auto_close int second_fd = memfd_create("second", MFD_CLOEXEC);
	/* It is also its own .dwo file or package. */
	g_autoptr(Elf) dwo = elf_file_open_memory(copy, size);
	g_autoptr(Elf) package = elf_file_open_memory(copy, size);
	g_autoptr(GByteArray) bundle = g_byte_array_new();
	split_files_extract(dwo, bundle);
	auto_free(split_files) split =
		split_files_new(package, cursor_make(bundle->data, bundle->len));
	if (names_from_debug(saved, &(struct debug_files){elf, alt, split}, true, second_fd) == 0)
		symbols_free(read_back(second_fd));
	return 0;
}
