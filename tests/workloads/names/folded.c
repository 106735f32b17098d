/* Pairs of functions with the same instructions, for a compiler or linker to fold. With an
 * argument, it waits for the end of its input and runs for that many rounds: only the second
 * function of each pair, half of the time by direct calls and half through a pointer. */
#include <stdio.h>
#include <stdlib.h>

#ifndef LINKAGE
#define LINKAGE
#endif
#define APART LINKAGE __attribute__((noinline))

volatile unsigned long sink;

static inline __attribute__((always_inline)) void stir_apples(void)
{
	for (int i = 0; i < 1000000; i++)
		sink = sink * 31 + 7;
}

APART void peel(void)
{
	sink = 1;
	stir_apples();
	sink = 2;
}

static inline __attribute__((always_inline)) void stir_beans(void)
{
	for (int i = 0; i < 1000000; i++)
		sink = sink * 31 + 7;
}

APART void soak(void)
{
	sink = 1;
	stir_beans();
	sink = 2;
}

APART void make_pie(void)
{
	peel();
	sink = 3;
}

APART void make_soup(void)
{
	soak();
	sink = 3;
}

/* One function with a second name, which nothing but DWARF can tell from a fold. */
__attribute__((noinline)) void wash(void)
{
	sink = 4;
}
#ifndef __cplusplus
void rinse(void) __attribute__((alias("wash")));
#endif

#ifdef POINTER
void (*volatile pointer)(void) = make_soup;
#else
#define pointer make_soup
#endif

int main(int argc, char **argv)
{
	while (getchar() != EOF)
		continue;
	if (argc > 2)
		make_pie();
	for (int n = argc > 1 ? atoi(argv[1]) : 0; n > 0; n--) {
		make_soup();
		pointer();
	}
	return 0;
}
