/* Bounds the memory of all runs of profd-elf and profd-debuginfod together.
 *
 * What a job needs cannot be told from its file's size, since debug data is compressed. Nearly all
 * need little and a few need gigabytes, so equal shares would either fail those or add up to more
 * than the host has. Each job therefore starts with one of several small shares, and if that runs
 * out starts again with the one large share. Any thread may call. */
#pragma once

#include <stdint.h>

#define ELF_N_SMALL_SHARES 8

enum elf_share {
	ELF_SHARE_SMALL,
	ELF_SHARE_LARGE,
};

/* The bound on a host with that much memory: a quarter of it, from 1 to 4 GiB. */
uint64_t elf_memory_total_bytes(uint64_t host_bytes);
/* On this host. */
uint64_t elf_memory_share_bytes(enum elf_share share);

/* Waits until such a share is free. -ECANCELED once cancel_fd, which may be -1, is readable. */
int elf_memory_take(enum elf_share share, int cancel_fd);
void elf_memory_give_back(enum elf_share share);
