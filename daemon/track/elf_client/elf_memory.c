#include "track/elf_client/elf_memory.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <pthread.h>

#include "base/os/own_container.h"
#include "track/files/stall.h"

#define GIB (UINT64_C(1) << 30)
#define LOOK_GAP_NS (200 * NSEC_PER_MSEC)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;
static unsigned n_free[] = {[ELF_SHARE_SMALL] = ELF_N_SMALL_SHARES, [ELF_SHARE_LARGE] = 1};

uint64_t elf_memory_total_bytes(uint64_t host_bytes)
{
	return CLAMP(host_bytes / 4, GIB, 4 * GIB);
}

uint64_t elf_memory_share_bytes(enum elf_share share)
{
	uint64_t quarter = elf_memory_total_bytes(own_container_memory_bytes()) / 4;
	return share == ELF_SHARE_SMALL ? quarter / ELF_N_SMALL_SHARES : 3 * quarter;
}

int elf_memory_take(enum elf_share share, int cancel_fd)
{
	pthread_mutex_lock(&lock);
	bool is_cancelled;
	while (!(is_cancelled = poll(&(struct pollfd){cancel_fd, POLLIN}, 1, 0) > 0) &&
	       !n_free[share]) {
		/* A thread that waits for the large share does not report progress. Its lane then
		 * starts other threads, so that small jobs are not stuck behind it. */
		if (share == ELF_SHARE_SMALL)
			stall_beat();
		uint64_t end_ns =
			clock_ns(CLOCK_MONOTONIC) + clock_offset_ns(CLOCK_MONOTONIC) + LOOK_GAP_NS;
		struct timespec end = {(time_t)(end_ns / NSEC_PER_SEC),
				       (long)(end_ns % NSEC_PER_SEC)};
		pthread_cond_clockwait(&freed, &lock, CLOCK_MONOTONIC, &end);
	}
	n_free[share] -= !is_cancelled;
	pthread_mutex_unlock(&lock);
	return is_cancelled ? -ECANCELED : 0;
}

void elf_memory_give_back(enum elf_share share)
{
	pthread_mutex_lock(&lock);
	n_free[share]++;
	pthread_cond_broadcast(&freed);
	pthread_mutex_unlock(&lock);
}
