/* many_rows CPU_SECONDS: spins in main;hot, in a small program with an unwind table of 2 MB. */
#include "../workload.h"

/* Functions whose stack pointer differs at each instruction. */
__asm__(".text\n"
	".rept 25000\n"
	".cfi_startproc\n"
	".rept 10\n"
	"push %rax; .cfi_adjust_cfa_offset 8; pop %rax; .cfi_adjust_cfa_offset -8\n"
	".endr\n"
	"ret; .cfi_endproc\n"
	".endr");

static FRAME void hot(double cpu_s)
{
	spin_until(cpu_s);
}

int main(int argc, char **argv)
{
	hot(seconds_argument(argc, argv));
	return 0;
}
