#include "cli/terminal/signals.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t interruption;

static void do_nothing(int number)
{
}

static void note_interruption(int number)
{
	interruption = number;
}

/* Installs a handler, unless our parent chose to ignore the signal, as nohup does. */
static void handle(int number, void (*handler)(int))
{
	struct sigaction old;
	if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
		sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

void signals_survive_closed_pipes(void)
{
	/* Unlike SIG_IGN, a handler is not inherited across exec. */
	handle(SIGPIPE, do_nothing);
}

void signals_catch_interruptions(void)
{
	handle(SIGINT, note_interruption);
	handle(SIGTERM, note_interruption);
	handle(SIGHUP, note_interruption);
}

bool signals_interrupted(void)
{
	return interruption;
}

void signals_die_as_interrupted(void)
{
	if (!interruption)
		return;
	signal(interruption, SIG_DFL);
	raise(interruption);
}

void signals_wake_on_resize(void)
{
	handle(SIGWINCH, do_nothing);
}
