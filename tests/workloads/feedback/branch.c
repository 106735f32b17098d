/* branch CPU_SECONDS: a loop with an inlined call and a branch that is nearly always taken. The
 * tests of the exports find its lines by their comments. */
#include "../workload.h"

static inline __attribute__((always_inline)) unsigned long stir(unsigned long x)
{
	__asm__ volatile(".rept 40; imul %0, %0; .endr" : "+r"(x)); /* inlined line */
	return x;
}

static FRAME unsigned long churn(unsigned long x) /* first line */
{
	for (int i = 0; i < 100000; i++) {
		if (i % 64)
			__asm__ volatile(".rept 60; imul %0, %0; .endr" : "+r"(x)); /* usual line */
		else
			__asm__ volatile(".rept 61; imul %0, %0; .endr" : "+r"(x));
		x = stir(x); /* calling line */
	}
	return x;
}

int main(int argc, char **argv)
{
	double cpu_s = seconds_argument(argc, argv);
	for (unsigned long x = 1; thread_cpu_s() < cpu_s;)
		x = churn(x);
	return 0;
}
