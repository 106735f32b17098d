/* Bounds checks that the kernel's verifier can see, whichever version of clang compiled them. Every
 * index and size that is computed from data, and the result of every callback, goes through one of
 * these.
 *
 * The optimizer is free to move or remove a bound that is written in plain C. It drops a mask that
 * it can prove redundant, by reasoning that the verifier cannot follow: for example from the body
 * of a global function, which the verifier checks separately from its callers. Or it compares one
 * copy of a value and then uses another. Each release of clang does more of this. So the bounds
 * here are inline assembly, which the optimizer cannot look into, and whose result is the very
 * register that was bounded. When the daemon compiles the same code, they are plain C. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define SHARED_INLINE static inline __attribute__((always_inline))

/* The lesser of `value` and the constant `max`. */
SHARED_INLINE __u64 bounded_to(__u64 value, __u32 max)
{
#ifdef __bpf__
	asm("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "i"(max));
	return value;
#else
	return value < max ? value : max;
#endif
}

/* The bits of `value` that are in the constant `mask`. This has no branch for the verifier to
 * follow, so it is the one to use in a loop. */
SHARED_INLINE __u64 bounded_by_mask(__u64 value, __u32 mask)
{
#ifdef __bpf__
	if (!__builtin_constant_p(value)) {
		asm("%0 &= %1" : "+r"(value) : "i"(mask));
		return value;
	}
#endif
	return value & mask;
}

/* `value` modulo `n`, which is a constant power of two. */
#define bounded_modulo(value, n)                                                    \
	({                                                                          \
		_Static_assert(__builtin_popcountll(n) == 1, "not a power of two"); \
		bounded_by_mask(value, (n) - (1));                                  \
	})

/* The element of `array` at `index` modulo its length, which is a power of two. */
#define bounded_at(array, index) (array)[bounded_modulo(index, sizeof(array) / sizeof((array)[0]))]

/* Begins the definition of a callback for bpf_loop(). The callback takes the iteration's number and
 * the context, and returns whether to stop. The wrapper lets the verifier see that the result is 0
 * or 1. */
#define LOOP_CALLBACK(name, ...)                                             \
	SHARED_INLINE bool name##_turn(__VA_ARGS__);                         \
	static long name(__u32 turn, void *context)                          \
	{                                                                    \
		return (long)bounded_by_mask(name##_turn(turn, context), 1); \
	}                                                                    \
	SHARED_INLINE bool name##_turn(__VA_ARGS__)
