#include "mix.h"

static __attribute__((noinline)) void twin(struct state *s)
{
	middle(s);
	s->value ^= innermost(s) >> 3;
}

void exported(struct state *s)
{
	twin(s);
	middle(s);
}
