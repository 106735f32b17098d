/* Fuzzes the reading of Go's table of functions. An input is the one segment of a program, so that
 * no change is wasted on ELF headers. */
#include <assert.h>
#include <sys/mman.h>

#include "arch/code_analysis.h"
#include "elf/file/elf_file.h"
#include "elf/names/symbol_file.h"
#include "elf/unwind/rows.h"
#include "store/unwind_file.h"

#define ADDRESS 0x10000

static GByteArray *as_program(const uint8_t *data, size_t size)
{
	const struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} head = {
		{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT},
		 .e_type = ET_EXEC,
		 .e_machine = EM_X86_64,
		 .e_version = EV_CURRENT,
		 .e_phoff = sizeof(head.file),
		 .e_phentsize = sizeof(head.segment),
		 .e_phnum = 1},
		{.p_type = PT_LOAD,
		 .p_flags = PF_R | PF_W | PF_X,
		 .p_offset = sizeof(head),
		 .p_vaddr = ADDRESS,
		 .p_filesz = size,
		 .p_memsz = size},
	};
	GByteArray *program = g_byte_array_new();
	g_byte_array_append(program, (const uint8_t *)&head, sizeof(head));
	return g_byte_array_append(program, data, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GByteArray) program = as_program(data, size);
	g_autofree void *exact = g_memdup2(program->data, program->len);
	g_autoptr(Elf) elf = elf_file_open_memory(exact, program->len);
	struct segments segments;
	assert(elf && segments_init(&segments, elf) == 0);

	auto_free(rows) rows = rows_new(&segments);
	go_frames_add(rows, &segments);
	g_autoptr(GBytes) table = rows_encode(rows);
	assert(unwind_file_validate(g_bytes_get_data(table, NULL), g_bytes_get_size(table)) == 0);

	auto_close int fd = memfd_create("symbols", MFD_CLOEXEC);
	auto_free(symbols) saved = NULL;
	if (names_from_object(elf, -1, "/app", "", fd) == 0)
		assert(symbols_open_fd(fd, &saved) == 0);
	return 0;
}
