/* copier MODE: does something to the page of movable() as it starts, and calls that function once
 * it is set going. `copy` puts a copy in its place, as programs do to get huge pages; `patch`
 * changes its first instruction; `unprotect` makes it writable. `spawn` leaves it alone, and at the
 * end runs `copier copy`. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../workload.h"

#define PAGE 4096

__asm__(".text; .balign 4096; .globl movable; .type movable, @function\n"
	"movable: push %rbx; pop %rbx; ret; .size movable, .-movable; .balign 4096");
void movable(void);

static void protect(void *page, int more)
{
	if (mprotect(page, PAGE, PROT_READ | PROT_EXEC | more) < 0)
		abort();
}

static void copy(void *page)
{
	void *other = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	protect(memcpy(other, page, PAGE), 0);
	if (mremap(other, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) != page)
		abort();
}

static void patch(void *page)
{
	protect(page, PROT_WRITE);
	*(volatile unsigned char *)page = 0xc3; /* ret */
	protect(page, 0);
}

static int run_copy(char *program)
{
	if (fork() == 0) {
		execv(program, (char *[]){program, "copy", NULL});
		abort();
	}
	int status;
	return wait(&status) < 0 || status != 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "copy") == 0)
		copy((void *)movable);
	if (strcmp(mode, "patch") == 0)
		patch((void *)movable);
	if (strcmp(mode, "unprotect") == 0)
		protect((void *)movable, PROT_WRITE);
	wait_for_go();
	movable();
	return strcmp(mode, "spawn") == 0 ? run_copy(argv[0]) : 0;
}
