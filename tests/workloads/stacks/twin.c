/* Built twice, as a program or a library, with another NAME and ROOM. The twins have their code at
 * the same addresses, so one's table or symbols applied to the other give wrong stacks.
 *
 *   twin                        runs in turns
 *   twin SECONDS [COMMAND...]   runs once, and then becomes the command */
#include <string.h>

#include "turns.h"

#ifndef NAME
#define NAME first
#define ROOM 200
#endif

FRAME static void NAME(void)
{
	char room[ROOM];
	__asm__ volatile("" : : "r"(room) : "memory");
	spin();
}

FRAME void work(double cpu_s)
{
	turn_s = cpu_s;
	NAME();
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		work(seconds_argument(argc, argv));
		return argc > 2 ? execv(argv[2], argv + 2) : 0;
	}
	while (next_turn())
		work(turn_s);
	return 0;
}
