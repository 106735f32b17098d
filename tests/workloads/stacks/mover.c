/* A library that does things to a program's code before it starts, as $MOVER says:
 *
 *   fixed    maps anonymous memory over it, and copies the code back
 *   remap    makes a copy elsewhere, and moves that into place with mremap()
 *   shared   the same, in shared memory, which like huge pages has a path and an inode
 *   part     as `fixed`, for the first page alone */
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096UL

static void move(char *start, size_t size, const char *how)
{
	int sharing = strcmp(how, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, start, size);
	if (strcmp(how, "remap") == 0 || sharing == MAP_SHARED) {
		if (mprotect(copy, size, PROT_READ | PROT_EXEC) < 0 ||
		    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
			abort();
		return;
	}
	if (mmap(start, size, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != start)
		abort();
	memcpy(start, copy, size);
}

static int move_first(struct dl_phdr_info *program, size_t info_size, void *how)
{
	for (const ElfW(Phdr) *p = program->dlpi_phdr; p < program->dlpi_phdr + program->dlpi_phnum;
	     p++) {
		if (p->p_type != PT_LOAD || !(p->p_flags & PF_X))
			continue;
		size_t start = program->dlpi_addr + p->p_vaddr;
		size_t end = (start + p->p_memsz + PAGE - 1) / PAGE * PAGE;
		start -= start % PAGE;
		move((char *)start, strcmp(how, "part") == 0 ? PAGE : end - start, how);
	}
	return 1;
}

__attribute__((constructor)) static void start(void)
{
	dl_iterate_phdr(move_first, getenv("MOVER"));
}
