/* Reads objects in V8's heap, also while the collector is moving them. */
#pragma once

#include "bpf/runtime/v8/v8_script_layout.h"
#include "bpf/runtime/walker.h"

/* An array has its length in its second word, and its elements after that. */
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_DATA 16
#define V8_ODDBALL_TYPE 131 /* Such as `undefined`. */
#define V8_NOT_AN_OBJECT 0xffff

/* A pointer to an object is its address plus 1. */
SHARED_INLINE __u64 v8_field(__u64 object, __u64 offset)
{
	return runtime_read(object - 1 + offset);
}

/* While the collector moves an object, the old copy stays whole, but has the new one's address in
 * place of its map. Returns the object's newest copy. */
SHARED_INLINE __u64 v8_newest_copy(__u64 object)
{
	__u64 map = v8_field(object, 0);
	return map & 1 ? object : map + 1;
}

__noinline int v8_instance_type(__u64 object)
{
	__u64 map = object & 1 ? v8_field(object, 0) : 0;
	if (map && !(map & 1))
		map = runtime_read(map);
	__u64 word = map & 1 ? v8_field(map, V8_MAP_INSTANCE_TYPE) : 0;
	return word ? (__u16)word : V8_NOT_AN_OBJECT;
}

/* Copies the start of an object into an array of words. Returns whether it could. */
#define v8_copy_words(words, object, size) \
	((object)&1 &&                     \
	 bpf_probe_read_user(words, bounded_to(size, sizeof(words)), (void *)((object)-1)) == 0)
