/* A small cache of pages of profiled processes' machine code.
 *
 * The event loop may not read another process's memory. So a page that is lacking is noted as
 * wanted, and the process's next inspection reads it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CODE_PAGE_SIZE 4096

struct code_pages;

struct code_pages *code_pages_new(size_t max_bytes);
void code_pages_free(struct code_pages *all);

/* Begins the work on one stack. It may use only so many pages, so that all of them fit in the cache
 * at once. Further pages count as unreadable. */
void code_pages_begin_stack(struct code_pages *all);
/* Finds the page of `address` in the process with that serial, as it was at `since_ns` or later.
 * Returns -EAGAIN if it is now wanted, and -EFAULT if it cannot be read. *ret is valid until the
 * next call. */
int code_pages_get(struct code_pages *all, uint64_t serial, uint64_t address, uint64_t since_ns,
		   const uint8_t **ret);
/* Keeps a page as it was seen at `time_ns`, unless a later version is known. */
void code_pages_put(struct code_pages *all, uint64_t serial, uint64_t address, uint64_t time_ns,
		    const uint8_t *bytes);
/* Drops the pages that have not been used since the last call. */
void code_pages_expire(struct code_pages *all);

/* The reading of a process's wanted pages has three phases, as an inspection has. The first returns
 * NULL if none is wanted, and the others accept that. Only the second may block. */
GArray *code_pages_begin_reading(struct code_pages *all, uint64_t serial);
void code_pages_read(GArray *reading, pid_t pid, pid_t tid);
/* Frees `reading`. Unless `is_valid`, the process has ended or called exec, and its pages stay as
 * they were last seen. */
void code_pages_finish_reading(struct code_pages *all, GArray *reading, bool is_valid,
			       uint64_t started_ns);
