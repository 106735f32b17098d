/* reasons FILE [ROLE...]: a thread for each way of waiting, or for those that are named. Each has
 * the name of the function in which it waits, and goes on until it is killed. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../workload.h"

#define PAGE 4096
#define PAUSE_US 30000

static const char *file;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER, left = PTHREAD_MUTEX_INITIALIZER,
		       right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static int sockets[2], faults, first_cpu;
static char *page;

FRAME static void sleeper(void)
{
	usleep(PAUSE_US);
}

FRAME static void holder(void)
{
	pthread_mutex_lock(&turn);
	usleep(PAUSE_US);
	pthread_mutex_unlock(&turn);
	usleep(PAUSE_US / 3);
}

FRAME static void locker(void)
{
	pthread_mutex_lock(&turn);
	pthread_mutex_unlock(&turn);
	usleep(PAUSE_US / 6);
}

FRAME static void sender(void)
{
	usleep(PAUSE_US);
	send(sockets[0], "", 1, 0);
}

FRAME static void receiver(void)
{
	char byte;
	recv(sockets[1], &byte, 1, 0);
}

FRAME static void poller(void)
{
	poll(&(struct pollfd){sockets[0], POLLIN}, 1, -1);
}

FRAME static void syncer(void)
{
	int fd = open(file, O_WRONLY | O_CREAT, 0600);
	if (write(fd, &both_hold, sizeof(both_hold)) < 0 || fsync(fd) < 0)
		exit(1);
	close(fd);
	usleep(PAUSE_US / 30);
}

FRAME static void toucher(void)
{
	madvise(page, PAGE, MADV_DONTNEED);
	*(volatile char *)page;
}

FRAME static void pager(void)
{
	struct uffd_msg fault;
	if (read(faults, &fault, sizeof(fault)) < 0)
		exit(1);
	usleep(PAUSE_US);
	ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){{(uintptr_t)page, PAGE}});
}

FRAME static void parent(void)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(pause());
	waitpid(pid, NULL, 0);
}

/* Two of them share a CPU. */
FRAME static void rival(void)
{
	cpu_set_t cpus = {0};
	CPU_SET(first_cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	spin_until(thread_cpu_s() + 1);
}

FRAME static void idler(void)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t work = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&own);
	pthread_cond_wait(&work, &own);
}

FRAME static void left_first(void)
{
	pthread_mutex_lock(&left);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&right);
}

FRAME static void right_first(void)
{
	pthread_mutex_lock(&right);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&left);
}

#define ROLE(function) .name = #function, .step = function
static struct role {
	const char *name;
	void (*step)(void);
} roles[] = {{ROLE(sleeper)},  {ROLE(holder)},     {ROLE(locker)},     {ROLE(sender)},
	     {ROLE(receiver)}, {ROLE(poller)},     {ROLE(syncer)},     {ROLE(toucher)},
	     {ROLE(pager)},    {ROLE(parent)},     {ROLE(rival)},      {ROLE(rival)},
	     {ROLE(idler)},    {ROLE(left_first)}, {ROLE(right_first)}};

FRAME static void *play(void *argument)
{
	const struct role *role = argument;
	pthread_setname_np(pthread_self(), role->name);
	for (;;)
		role->step();
}

/* Its faults last until the pager answers them. */
static void make_slow_page(void)
{
	page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	faults = (int)syscall(SYS_userfaultfd, 0);
	struct uffdio_register range = {{(uintptr_t)page, PAGE}, UFFDIO_REGISTER_MODE_MISSING};
	if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API}) < 0 ||
	    ioctl(faults, UFFDIO_REGISTER, &range) < 0) {
		perror("userfaultfd");
		exit(1);
	}
}

int main(int argc, char **argv)
{
	file = argv[1];
	first_cpu = sched_getcpu();
	pthread_barrier_init(&both_hold, NULL, 2);
	socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
	make_slow_page();
	wait_for_go();
	pthread_t thread = pthread_self();
	for (struct role *r = roles; r < roles + sizeof(roles) / sizeof(*roles); r++) {
		int is_wanted = argc <= 2;
		for (int i = 2; i < argc; i++)
			is_wanted |= strcmp(argv[i], r->name) == 0;
		if (is_wanted)
			pthread_create(&thread, NULL, play, r);
	}
	return pthread_join(thread, NULL);
}
