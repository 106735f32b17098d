/* Once its input ends, spends a little time in code that claims line 3 of the file CLAIMED. */
#include <time.h>
#include <unistd.h>

static void spin(void);

int main(void)
{
	for (char c; read(STDIN_FILENO, &c, 1) > 0;)
		continue;
	while (clock() < CLOCKS_PER_SEC / 10)
		spin();
	return 0;
}

#ifdef CLAIMED
#line 1 CLAIMED
#endif
static void spin(void)
{
	for (volatile int i = 0; i < 1000000; i++) /* the hot line */
		continue;
}
