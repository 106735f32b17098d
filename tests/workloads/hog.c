/* hog KIND N SECONDS: takes more than its share of one thing, from go() until that time is over or
 * its parent ends. It prints a line once it has N of them.
 *
 *   names      lines in its perf map; then it runs 16 of those functions, hot_0 to hot_15
 *   dump       the same, in a jitdump in the current folder
 *   mappings   executable mappings that come and go, each in a new place, at a pace; over and over
 *   flood      the same in one place, as fast as it can, with a rest after each N
 *   kept       executable mappings that stay; then it runs main;light
 *   children   processes that run main;child for a moment and then sleep, until SIGUSR1 ends them
 *   threads    threads that sleep in one_thread */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workload.h"

#define PAGE 4096L
#define N_HOT 16
#define CODE_BYTES 64
#define COLD_CODE 0x100000000000

/* push %rbp; mov %rsp,%rbp; mov $0x40000,%ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xb9\0\0\x04\0\xff\xc9\x75\xfc\x5d\xc3";
static char list_path[64];

static void end(int signal)
{
	unlink(list_path);
	_exit(0);
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static char *map(char *at, long size, int protection, int fd)
{
	int flags =
		MAP_PRIVATE | MAP_NORESERVE | (at ? MAP_FIXED : 0) | (fd < 0 ? MAP_ANONYMOUS : 0);
	at = mmap(at, size, protection, flags, fd, 0);
	if (at == MAP_FAILED)
		exit(1);
	return at;
}

static void list_in_map(FILE *list, uint64_t address, const char *name)
{
	fprintf(list, "%lx %x %s\n", address, CODE_BYTES, name);
}

static void list_in_dump(FILE *list, uint64_t address, const char *name)
{
	uint64_t size = 56 + strlen(name) + 1;
	fwrite((uint64_t[7]){size << 32, 0, 0, address, address, CODE_BYTES}, 8, 7, list);
	fwrite(name, strlen(name) + 1, 1, list);
}

static FRAME void run_code(char *code)
{
	for (long i = 0;; i++) {
		((void (*)(void))code + i % N_HOT * CODE_BYTES)();
		usleep(2000);
	}
}

static void names(long n, int as_dump)
{
	snprintf(list_path, sizeof(list_path), as_dump ? "jit-%d.dump" : "/tmp/perf-%d.map",
		 getpid());
	FILE *list = fopen(list_path, "w+");
	if (!list)
		exit(1);
	if (as_dump) {
		map(NULL, PAGE, PROT_READ | PROT_EXEC, fileno(list));
		fwrite((uint32_t[10]){0x4a695444, 1, 40, 62, 0, getpid()}, 4, 10, list);
	}
	char *code = map(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, -1);
	for (long i = 0, n_hot = 0; i < n; i++) {
		char name[128];
		uint64_t address = COLD_CODE + i * CODE_BYTES;
		if (n_hot < N_HOT && i == n / N_HOT * n_hot) {
			address = (uintptr_t)memcpy(code + n_hot * CODE_BYTES, loop, sizeof(loop));
			sprintf(name, "hot_%ld", n_hot++);
		} else {
			sprintf(name, "JS:*cold_%ld /srv/app/node_modules/package/lib/%ld.js:12", i,
				i % 1000);
		}
		(as_dump ? list_in_dump : list_in_map)(list, address, name);
	}
	fclose(list);
	say_ready();
	run_code(code);
}

/* Every second page, or the kernel would join them. */
static void map_apart(char *range, long i, int fd)
{
	map(range + 2 * i * PAGE, PAGE, PROT_READ | PROT_EXEC, fd);
}

static void mappings(long n, int fd)
{
	char *range = map(NULL, 2 * n * PAGE, PROT_NONE, -1);
	for (long i = 0;; i++) {
		map_apart(range, i % n, fd);
		map(range + 2 * (i % n) * PAGE, PAGE, PROT_NONE, -1);
		if (i % 8 == 0)
			usleep(500);
		if (i == n)
			say_ready();
	}
}

static void flood(long n, int fd)
{
	char *place = map(NULL, PAGE, PROT_NONE, -1);
	for (int round = 0;; round++) {
		for (long i = 0; i < n; i++)
			map_apart(place, 0, fd);
		if (round == 0)
			say_ready();
		usleep(100000);
	}
}

static FRAME void light(void)
{
	for (;;) {
		spin_until(thread_cpu_s() + 5e-4);
		usleep(4000);
	}
}

static void kept(long n, int fd)
{
	char *range = map(NULL, 2 * n * PAGE, PROT_NONE, -1);
	for (long i = 0; i < n; i++)
		map_apart(range, i, fd);
	say_ready();
	light();
}

static FRAME void child(void)
{
	spin_until(2e-4);
	pause();
}

static void children(long n)
{
	signal(SIGCHLD, SIG_IGN);
	pid_t parent = getpid();
	for (long i = 0; i < n; i++) {
		pid_t pid = fork();
		if (pid < 0)
			exit(1);
		if (pid > 0)
			continue;
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		signal(SIGUSR1, end);
		if (getppid() == parent)
			child();
		_exit(0);
	}
	signal(SIGUSR1, SIG_IGN);
	say_ready();
	pause();
}

static FRAME void *one_thread(void *unused)
{
	pause();
	return NULL;
}

static void threads(long n)
{
	pthread_attr_t attr;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 64 << 10);
	pthread_attr_setguardsize(&attr, 0);
	for (long i = 0; i < n; i++)
		if (pthread_create(&(pthread_t){0}, &attr, one_thread, NULL) != 0)
			exit(1);
	say_ready();
	pause();
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	const char *kind = argv[1];
	long n = atol(argv[2]);
	int fd = open(argv[0], O_RDONLY);
	signal(SIGTERM, end);
	signal(SIGALRM, end);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	alarm(atoi(argv[3]));
	wait_for_go();

	if (strcmp(kind, "names") == 0 || strcmp(kind, "dump") == 0)
		names(n, *kind == 'd');
	else if (strcmp(kind, "mappings") == 0)
		mappings(n, fd);
	else if (strcmp(kind, "flood") == 0)
		flood(n, fd);
	else if (strcmp(kind, "kept") == 0)
		kept(n, fd);
	else if (strcmp(kind, "children") == 0)
		children(n);
	else if (strcmp(kind, "threads") == 0)
		threads(n);
	else
		return 2;
	return 0;
}
