/* Bounds the total memory of all running profd-elf and profd-debuginfod processes.
 *
 * What a job needs cannot be predicted from its file's size, since debug data is compressed. Nearly
 * all jobs need little and a few need gigabytes, so equal shares would either fail the large jobs
 * or add up to more than the host has. Each job therefore starts with one of several small shares.
 * If it runs out, it starts over with the one large share, which is three quarters of the total.
 * Any thread may call these functions. */
#pragma once

#include <stdint.h>

#define ELF_N_SMALL_SHARES 8

enum elf_share {
	ELF_SHARE_SMALL,
	ELF_SHARE_LARGE,
};

/* Returns the bound for a host with host_bytes of memory: a quarter of that, within 1 to 4 GiB. */
uint64_t elf_memory_total_bytes(uint64_t host_bytes);
/* Returns the size of such a share on this host. */
uint64_t elf_memory_share_bytes(enum elf_share share);

/* Waits until such a share is free, and takes it. Returns -ECANCELED once cancel_fd, which may be
 * -1, is readable. */
int elf_memory_take(enum elf_share share, int cancel_fd);
void elf_memory_give_back(enum elf_share share);
