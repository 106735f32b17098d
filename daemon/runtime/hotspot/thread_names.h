/* Keeps the whole names of one JVM's threads, of which the kernel has at most 15 bytes.
 *
 * A sample is seen up to a slot late, and its thread may have been renamed or have ended by then.
 * So a whole name is kept together with the name that the kernel had for the thread when it was
 * read, and is given only to samples that have that same name. Names outlive their threads a
 * little. */
#pragma once

#include "runtime/hotspot/jvm/jvm_threads.h"
#include "runtime/runtime.h"

struct thread_names {
	GHashTable *entries; /* NULL until the first reading. */
	uint64_t read_ns;    /* When the last reading began. */
	/* Readings may take a small share of the time. This is when those so far are paid for. */
	uint64_t paid_ns;
	bool is_wanted; /* The next inspection should read them. */
};

/* The names at one moment. */
struct thread_reading;

/* Runs on a worker thread. `proc_fd` is the process's folder in /proc. */
struct thread_reading *thread_names_read(const struct jvm_thread_layout *l, struct jvm_memory *m,
					 int proc_fd);
/* Takes in a reading that began at `started_ns`, and frees it. Accepts NULL for `reading`. */
void thread_names_update(struct thread_names *names, struct thread_reading *reading,
			 uint64_t started_ns);
void thread_reading_free(struct thread_reading *reading);
void thread_names_clear(struct thread_names *names);

/* Does what name_thread() does in struct runtime. */
struct thread_naming thread_names_find(struct thread_names *names, pid_t tid,
				       const char *kernel_name, uint64_t time_ns);
