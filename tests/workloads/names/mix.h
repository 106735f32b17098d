/* A program for the tests of names to compile and look into: it has inlined calls across files, a
 * cold part, a PLT stub, and two functions with one name. */
#pragma once

struct state {
	unsigned long value, rounds;
	const char *label;
};

static inline __attribute__((always_inline)) unsigned long innermost(volatile struct state *s)
{
	return s->value * 31 + s->rounds;
}

static inline __attribute__((always_inline)) void middle(volatile struct state *s)
{
	for (unsigned long i = 0; i < s->rounds; i++)
		s->value = innermost(s);
}

void exported(struct state *s);
