/* Finds the piece of generated code that holds a pc.
 *
 * The frame's function has a pointer to its code, but that is other code after a change of tier or
 * an on-stack replacement, and a leaf may have no frame. So the search goes back from the pc to the
 * header of the object that holds the instructions. The cache only says where to look first. The
 * header of freed code may stay intact after other code has taken the place of its instructions, so
 * an entry holds only as long as the instructions around the pc are the same. */
#pragma once

#include "bpf/runtime/v8/v8_code.h"

/* Instructions begin at a multiple of this. */
#define V8_CODE_ALIGNMENT 64
#define V8_MAX_CODE_BYTES (1 << 20)
/* The searches for one stack end when they have covered this much together. */
#define V8_MAX_SEARCHED_BYTES (1 << 20)
#define V8_CHECKED_WORDS 4
#define V8_SEARCH_BYTES 1024

struct v8_known_code {
	__u64 start, map; /* If `map` is 0, there is no header between `start` and the place. */
	__u64 check;      /* A hash of those, the place, and the instructions there. */
};

struct v8_search {
	__u64 lowest, header, piece;
	__u32 type, is_found, has_failed;
	/* The result: the Code, which is also copied into v8_code_work, and its kind. */
	__u32 kind;
	__u64 code, start;
	__u64 words[V8_SEARCH_BYTES / 8]; /* A copy of the memory at `piece`. */
};

STEPPER_CACHE(struct v8_known_code, v8_known_code, 16384)
STEPPER_WORKSPACE(struct v8_search, v8_search_work, 1)

/* The instructions may hold a pointer to a string or an array, whose length lies where a map has
 * its instance type. Only the map of a map is its own map. */
SHARED_INLINE bool v8_leads_to_map(__u64 word)
{
	__u64 map_of_map = v8_field(word & 1 ? word : runtime_read(word), 0);
	return map_of_map & 1 && v8_field(map_of_map, 0) == map_of_map;
}

LOOP_CALLBACK(v8_look_for_header, __u32 turn, void *unused)
{
	struct v8_search *f = v8_search_work(0);
	if (!f || f->header < f->lowest)
		return true;
	__u64 piece = f->header & -V8_SEARCH_BYTES;
	if (piece != f->piece &&
	    bpf_probe_read_user(f->words, sizeof(f->words), (void *)piece) < 0) {
		f->has_failed = true;
		return true;
	}
	f->piece = piece;
	/* A map, or the address of the object's new copy. Few instructions look like either. */
	__u64 word = bounded_at(f->words, f->header / 8);
	if (!(word & (~0ULL << 47 | 6)) && word >> 16 &&
	    (__u32)v8_instance_type(f->header + 1) == f->type && v8_leads_to_map(word)) {
		f->is_found = true;
		return true;
	}
	f->header -= V8_CODE_ALIGNMENT;
	return false;
}

/* Takes the code that begins at `start` for the result, if its header has that map and it holds the
 * pc. */
__noinline int v8_try_code(struct scratch *s, __u64 pc, __u64 start, __u64 map)
{
	struct v8_search *f = v8_search_work(0);
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !f || !w || pc - start >= V8_MAX_CODE_BYTES)
		return false;
	const struct v8_process *p = walker_description(s, struct v8_process);
	__u64 header[2] = {0}, object = start - p->frames.header_size + 1;
	if (p->frames.code_start && !v8_copy_words(header, object, sizeof(header)))
		return false;
	f->code = p->frames.code_start ? header[1] : object;
	if (!v8_copy_words(w->code, f->code, sizeof(w->code)) ||
	    (p->frames.code_start ? header[0] : w->code[0]) != map)
		return false;
	f->start = start;
	f->kind = v8_code_u32(w, p->code.code_flags) & V8_CODE_KIND;
	return pc - start < v8_code_u32(w, p->code.code_size);
}

SHARED_INLINE __u64 v8_check_of(__u64 key, __u64 start, __u64 map)
{
	return hash_word(hash_word(key, start), map);
}

/* Returns whether the pc is in code of V8's heap, and leaves that in the workspace. The search ends
 * at `lowest`. WebAssembly is not in the heap. */
__noinline int v8_find_code(struct scratch *s, __u64 pc, __u64 lowest)
{
	struct v8_search *f = v8_search_work(0);
	if (!s || !f)
		return false;
	__u64 key = hash_word(stepper_salt(s), pc / V8_CODE_ALIGNMENT);
	struct v8_known_code *known = v8_known_code(key >> 32);
	__u64 words[V8_CHECKED_WORDS];
	if (!known ||
	    bpf_probe_read_user(words, sizeof(words), (void *)(pc & -V8_CODE_ALIGNMENT)) < 0)
		return false;
	/* All optimized code ends in a run of equal calls, which deoptimized frames return to. */
	bool is_telling = true;
	for (int i = 0; i < V8_CHECKED_WORDS; i++) {
		key = hash_word(key, words[i]);
		is_telling &= !i || words[i] != words[i - 1];
	}
	__u64 start = known->start, map = known->map;
	if (known->check == v8_check_of(key, start, map) &&
	    (map ? is_telling && v8_try_code(s, pc, start, map) : start <= lowest))
		return map != 0;

	const struct v8_frame_layout *l = &walker_description(s, struct v8_process)->frames;
	struct v8_walk *walk = stepper_memory(s, struct v8_walk);
	if (walk->n_searched_bytes >= V8_MAX_SEARCHED_BYTES)
		return false;
	f->header = (pc & -V8_CODE_ALIGNMENT) - l->header_size;
	f->lowest = lowest;
	f->type = l->type_instructions;
	f->piece = 1;
	f->is_found = f->has_failed = false;
	bpf_loop(V8_MAX_CODE_BYTES / V8_CODE_ALIGNMENT, v8_look_for_header, 0, 0);
	walk->n_searched_bytes += pc - f->header;
	if (!f->is_found) {
		if (!f->has_failed && !stepper_is_late(s))
			*known = (struct v8_known_code){lowest, 0, v8_check_of(key, lowest, 0)};
		return false;
	}
	start = f->header + l->header_size;
	map = bounded_at(f->words, f->header / 8);
	if (map & 1)
		*known = (struct v8_known_code){start, map, v8_check_of(key, start, map)};
	return v8_try_code(s, pc, start, map);
}
