#include <stdio.h>
#include <stdlib.h>

#include "mix.h"

static __attribute__((noinline)) void twin(struct state *s)
{
	middle(s);
}

static __attribute__((noinline, cold)) void complain(struct state *s)
{
	fputs(s->label, stderr);
}

static __attribute__((noinline)) void outer(struct state *s)
{
	middle(s);
	if (s->value == 42) {
		complain(s);
		s->rounds = strtoul(s->label, NULL, 10);
	}
	twin(s);
}

int main(int argc, char **argv)
{
	struct state s = {.rounds = 100000, .label = argv[0]};
	/* Given an argument, it runs for ever. */
	do {
		outer(&s);
		exported(&s);
	} while (argv[1] && s.rounds);
	return puts(s.label) < 0;
}
