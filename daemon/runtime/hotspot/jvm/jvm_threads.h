/* Reads the names of a JVM's threads. A name is a String on the Java heap, which a collector may be
 * moving meanwhile. So each object's class is checked, and the caller reads a name twice. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_records.h"
#include "runtime/hotspot/jvm/vm_structs.h"

#define JVM_MAX_THREADS 8192
#define JVM_MAX_THREAD_NAME_UNITS 200

/* Where the threads and their names are. Offsets are in bytes. */
struct jvm_thread_layout {
	bool is_known;
	bool is_linked;  /* The threads form a linked list, and not an array. */
	bool has_handle; /* A JavaThread refers to its Thread object through a handle. */
	bool has_colors; /* References have the format of the generational ZGC. */
	bool is_compact; /* An object's class is in its first word. */
	uint8_t reference_bytes, reference_shift, class_bytes, class_shift;
	uint64_t reference_base, class_base, string_class;
	uint64_t list; /* The address of the pointer to the list. */
	uint32_t list_length, list_threads, next;
	uint32_t os_thread, tid, object;
	uint32_t name, value, coder; /* `coder` is 0 where a String is always UTF-16. */
	uint32_t array_length, array_data;
};

struct jvm_thread {
	uint64_t address; /* Of its JavaThread. */
	pid_t tid;        /* In the JVM's own pid namespace. */
};

/* If something is missing, ret->is_known is false. */
void jvm_threads_find_layout(const struct vm_structs *v, struct jvm_memory *m,
			     const struct hotspot_process *p, struct jvm_thread_layout *ret);
/* Returns an array of struct jvm_thread. */
GArray *jvm_threads_list(const struct jvm_thread_layout *l, struct jvm_memory *m);
/* Returns the name as UTF-8, or NULL if it cannot be read now. The caller g_free()s it. */
char *jvm_threads_name(const struct jvm_thread_layout *l, struct jvm_memory *m, uint64_t thread);
