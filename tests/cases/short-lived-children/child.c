/* Lives for 20 ms of CPU time. */
#include <time.h>
#define KEEP __attribute__((noipa))

KEEP void spawned_spin(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
KEEP void spawned_job(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
		spawned_spin();
}
int main(void)
{
	spawned_job();
}
