/* What a runtime whose frames lie on the native stack defines, and what it may use for that.
 *
 * The native walk asks the runtime about each frame for which it has no quick rule. Like walker.h,
 * this file and a runtime's step compile both in BPF and in the daemon, which steps through copied
 * stacks: those of waiting threads, and of samples that BPF could not finish. Each has a struct
 * scratch of its own, so a step touches that only through the names below. It passes the pointer
 * on to its own functions, which may then be __noinline. */
#pragma once

#include "bpf/runtime/walker.h"
#include "bpf/shared/control.h"
#include "bpf/shared/unwind_lookup.h"

/* The runtime defines this. It returns STEP_DECLINED, and adds nothing, if the state's pc is not in
 * its code. Otherwise it adds the frames that the pc stands for, if any, and does what
 * unwind_step() does. */
SHARED_INLINE enum unwind_result stepper_step(struct scratch *s);

/* Adds a word to the stack that is being built, or returns false if that is full. */
SHARED_INLINE bool stepper_put(struct scratch *s, __u64 word, __u32 n_following);

/* Returns the executable mapping that holds the address, or NULL if none is known. The result lasts
 * until the next call. Only its range, its offset and whether it is MAPPING_JIT may be used. */
SHARED_INLINE const struct mapping_entry *stepper_find_mapping(struct scratch *s, __u64 address);

/* The registers of the frame that is to be unwound. */
#define stepper_state(s) (&(s)->copy.state)
#define stepper_salt(s) ((s)->stepping.salt)
#define stepper_runtime(s) ((__u32)(s)->runtime.runtime)
#define stepper_thread_pointer(s) ((s)->stepping.thread_pointer)
/* The lower half is the kernel's id of the thread. The upper half tells it from an ended thread
 * that had the same one. In the daemon, that half may change while the thread lives. */
#define stepper_thread_id(s) ((s)->stepping.thread_id)
/* Whether the thread may have run on since its stack was copied. What the stack points to may then
 * have moved or been freed. This is never so in BPF. */
#define stepper_is_late(s) ((s)->stepping.is_late)
/* Whether, moreover, the thread was running. A waiting one keeps the code on its stack alive. */
#define stepper_may_be_stale(s) (stepper_is_late(s) && !(s)->stepping.is_waiting)

/* Memory of the runtime's own that lasts for one stack, and starts as zeros. */
#define stepper_memory(s, type)                                                         \
	({                                                                              \
		_Static_assert(sizeof(type) <= sizeof((s)->stepping.own), "too large"); \
		(type *)(s)->stepping.own;                                              \
	})

/* The stack is read only with this, and never with runtime_read(). */
SHARED_INLINE bool stepper_read_stack(struct scratch *s, __u64 address, __u64 *ret)
{
	return unwind_read((struct unwind_memory *)s, address, ret);
}

/* Adds a place in a piece of code, which the daemon expands into frames. If `code` is 0, the frame
 * is shown and counted as unread. */
SHARED_INLINE void stepper_add(struct scratch *s, __u64 code, __u32 place)
{
	if (stepper_put(s, place, 1))
		stepper_put(s, code | RUNTIME_ID_BIT, 0);
}

/* Adds a frame that is named by its address, like one of native code. */
SHARED_INLINE void stepper_add_address(struct scratch *s, __u64 address)
{
	stepper_put(s, address & ~RUNTIME_ID_BIT, 0);
}

/* Gives the address that has just been added a name from runtime.labels, such as the kind of code
 * that it is in. A name from a perf map takes precedence. */
SHARED_INLINE void stepper_add_label(struct scratch *s, __u32 label)
{
	stepper_add(s, RUNTIME_LABEL_ID, label);
}

#ifdef __bpf__
#define STEPPER_ARRAY(map_type, type_, name, n)                \
	struct {                                               \
		__uint(type, map_type);                        \
		__uint(max_entries, n);                        \
		__uint(key_size, sizeof(__u32));               \
		__uint(value_size, sizeof(type_));             \
	} name##_map SEC(".maps");                             \
	SHARED_INLINE type_ *name(__u64 index)                 \
	{                                                      \
		__u32 key = bounded_modulo(index, n);          \
		return bpf_map_lookup_elem(&name##_map, &key); \
	}

/* Each defines `type *name(__u64 index)`, which may return NULL, for an array of `n` elements. `n`
 * is a power of two, and the index is taken modulo that.
 *
 * A workspace belongs to one CPU, and an element of it has at most 32 KiB. A cache is shared by all
 * CPUs and processes without a lock, so a reader must be able to tell a torn element. If its key
 * includes the salt, an element may stand for the fact that a description has been sent. */
#define STEPPER_WORKSPACE(type, name, n) STEPPER_ARRAY(BPF_MAP_TYPE_PERCPU_ARRAY, type, name, n)
#define STEPPER_CACHE(type, name, n) STEPPER_ARRAY(BPF_MAP_TYPE_ARRAY, type, name, n)
#endif
