/* Says what a walker reads, and where its records go, when it runs in the daemon. Tests and fuzz
 * targets put memory of their own in place of a process's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The most that the records may take together, from one host_bpf_begin() to the next. */
#define HOST_MAX_RECORD_BYTES (4 << 20)

/* Returns false unless it has read all of the bytes. */
typedef bool host_read_fn(void *context, void *to, size_t size, uint64_t address);

/* From now on, the calling thread's walkers read with `read`, and append to `records` a GBytes for
 * each record that BPF would have sent. */
void host_bpf_begin(host_read_fn *read, void *context, GPtrArray *records);
/* Returns the size of the records since host_bpf_begin(). */
size_t host_bpf_record_bytes(void);
