/* Spins in main;outer;middle;spin. The CFI of `spin` is wrong in a way that no check of the result
 * can notice: it leads to the return address of `middle`, and from there to the root. */
#include <time.h>

#define MAX_CPU_S 60

void middle(void);

__asm__(".text\n"
	".type spin, @function\n"
	"spin:	.cfi_startproc\n"
	"	.cfi_def_cfa_offset 24\n"
	"	mov $1000000, %eax\n"
	"1:	dec %eax\n"
	"	jnz 1b\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size spin, . - spin\n"
	".type middle, @function\n"
	"middle:	.cfi_startproc\n"
	"	push %rax\n"
	"	.cfi_def_cfa_offset 16\n"
	"	call spin\n"
	"	pop %rax\n"
	"	.cfi_def_cfa_offset 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size middle, . - middle\n");

__attribute__((noinline)) static void outer(void)
{
	for (int i = 0; i < 100; i++)
		middle();
}

int main(void)
{
	while (clock() < MAX_CPU_S * CLOCKS_PER_SEC)
		outer();
}
