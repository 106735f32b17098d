/* Fuzzes the making of an unwind table from .eh_frame, .debug_frame and instructions. Whatever is
 * made must pass the daemon's check. */
#include <assert.h>

#include "elf/file/elf_file.h"
#include "elf/unwind/extract.h"
#include "store/unwind_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree void *copy = g_memdup2(data, size);
	g_autoptr(Elf) elf = elf_file_open_memory(copy, size);
	g_autoptr(GBytes) table = NULL;
	if (elf && unwind_extract(elf, NULL, &table) == 0)
		assert(unwind_file_validate(g_bytes_get_data(table, NULL),
					    g_bytes_get_size(table)) == 0);
	return 0;
}
