/* Finds the thread-local variable in which a runtime keeps its current thread. Its place depends on
 * which libraries the process began with, and a stripped file has no symbol for it. So the memory
 * around the thread pointer is searched for a word that the runtime recognises: the static
 * variables below it, and then the first values of pthread_setspecific() above it.
 *
 * Whoever includes this has defined thread_slot_fits(), and the type of its first argument. */
#pragma once

#include "bpf/runtime/named_walk.h"

/* jemalloc alone takes nearly 3 KiB. */
#define THREAD_SLOT_WORDS_BELOW 1024
#define THREAD_SLOT_WORDS_ABOVE 168

/* An entry is a salt whose last 16 bits are replaced by the offset. */
#ifdef __bpf__
PRIVATE __u64 thread_slots[256];
#else
static _Thread_local __u64 thread_slots[16];
#endif

struct thread_slot_search {
	thread_slot_walk *walk;
	struct named_window *window;
	__u64 thread_pointer;
};

SHARED_INLINE __s64 thread_slot_offset(__u32 turn)
{
	return turn < THREAD_SLOT_WORDS_BELOW ? -8 * (turn + 1LL)
					      : 8LL * (turn - THREAD_SLOT_WORDS_BELOW);
}

LOOP_CALLBACK(thread_slot_try, __u32 turn, struct thread_slot_search *search)
{
	__u64 address = search->thread_pointer + thread_slot_offset(turn);
	if (!named_window_take(search->window, address, 8, turn >= THREAD_SLOT_WORDS_BELOW))
		return false;
	__u64 word = named_word(search->window, 0);
	return word >= NAMED_PAGE_BYTES && thread_slot_fits(search->walk, word);
}

/* Returns whether the thread has such a value. The last call of thread_slot_fits() was then for
 * that. `window` is left with other contents. */
SHARED_INLINE bool thread_slot_find(thread_slot_walk *walk, struct named_window *window, __u64 salt,
				    __u64 thread_pointer)
{
	__u64 *known = &bounded_at(thread_slots, salt >> 16), entry = *known;
	if ((entry ^ salt) >> 16 == 0) {
		__u64 word = runtime_read(thread_pointer + (__s16)entry);
		if (!word || thread_slot_fits(walk, word))
			return word;
	}
	struct thread_slot_search search = {walk, window, thread_pointer};
	named_window_clear(window);
	/* The last turn is never a match. */
	__u32 n_turns = THREAD_SLOT_WORDS_BELOW + THREAD_SLOT_WORDS_ABOVE;
	__u32 n_taken = bpf_loop(n_turns, thread_slot_try, &search, 0);
	if (n_taken >= n_turns)
		return false;
	*known = salt >> 16 << 16 | (__u16)thread_slot_offset(n_taken - 1);
	return true;
}
