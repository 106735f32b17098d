/* Adds the frames of JavaScript to a stack, and describes their code the first time that it is
 * seen. An interpreted frame is a function (v8_function.h) and an offset in its bytecode. A
 * compiled frame is a piece of machine code and an offset in that. Its record refers to the records
 * of its functions, and has V8's tables as they are: the daemon decodes them.
 *
 * As with functions, an id never rests on an address alone. Baseline code belongs to one function
 * and takes its id from there. Optimized code has a serial number in its deoptimization data. */
#pragma once

#include "bpf/runtime/v8/v8_function.h"

#define V8_CODE_KIND 0xf
#define V8_WRAPPER_SHARED 8
/* A weak pointer differs from a strong one in this bit. */
#define V8_WEAK_BIT 2ULL

/* The elements of the deoptimization data. All but the first two are counted from its literals. */
enum v8_data_element {
	V8_DATA_TRANSLATIONS,
	V8_DATA_N_INLINED,
	V8_DATA_LITERALS = 0,
	V8_DATA_SERIAL = 3,
	V8_DATA_SHARED,
	V8_DATA_SITES,
	V8_DATA_FIRST_EXIT,
	V8_DATA_EXITS = 9,
};
#define v8_data_element(w, index) bounded_at((w)->data, V8_ARRAY_DATA / 8 + (index))
#define v8_late_element(w, l, element) v8_data_element(w, (l)->data_literals + (element))

SHARED_INLINE __u32 v8_code_u32(const struct v8_code_work *w, __u32 offset)
{
	return bounded_at(w->code, offset / 8) >> (offset & 4) * 8;
}

#define v8_code_data(w, l) bounded_at((w)->code, (l)->code_data / 8)
#define v8_code_positions(w, l) bounded_at((w)->code, (l)->code_data / 8 + 1)

/* Adds a frame of a function in which no position is known, such as a builtin. */
SHARED_INLINE void v8_add_function(struct scratch *s, __u64 shared)
{
	stepper_add(s, v8_identify_function(s, shared, false), V8_PLACE_NOWHERE);
}

/* Adds an interpreted frame. `offset` counts from the first bytecode, and is negative before it. It
 * may have V8_PLACE_IS_NEARBY added. */
__noinline int v8_add_interpreted(struct scratch *s, __u64 shared, __u64 bytecodes, __s32 offset)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return 0;
	__u64 id = v8_identify_function(s, shared, true), data = w->shared[V8_SHARED_DATA / 8];
	/* By now another function may lie where the frame's did. While the thread stands still, a
	 * difference only means that the collector or the debugger has made a copy. */
	if (id && stepper_is_late(s) && data != bytecodes &&
	    v8_find_bytecodes(s, data) != bytecodes)
		id = 0;
	stepper_add(s, id, offset < 0 ? 0 : offset);
	return 0;
}

/* Returns the id of the baseline code in w->code, or 0. */
SHARED_INLINE __u64 v8_identify_baseline(struct scratch *s, struct v8_code_work *w, __u64 code,
					 __u64 shared)
{
	const struct v8_code_layout *l = v8_code_layout(s);
	__u64 function = v8_identify_function(s, shared, true), own = w->shared[V8_SHARED_DATA / 8];
	if (!function || (own != code && v8_newest_copy(own) != v8_newest_copy(code)))
		return 0;
	__u64 id = runtime_id(stepper_salt(s), hash_word(function, v8_code_u32(w, l->code_size)));
	if (v8_was_sent(id))
		return id;
	__u64 bytecodes = v8_may_describe(s) ? v8_find_bytecodes(s, code) : 0;
	if (!bytecodes)
		return 0;
	v8_begin_record(s, w, V8_RECORD_BASELINE, id);
	w->function_ids[0] = function;
	w->record.sizes[V8_PART_FUNCTIONS] = sizeof(function);
	v8_set_bytes(s, V8_PART_POSITIONS, v8_code_positions(w, l));
	v8_set_part(w, V8_PART_BYTECODES, bytecodes - 1 + l->bytecodes_first,
		    v8_field(bytecodes, V8_ARRAY_LENGTH) >> 32);
	return v8_send_record(s) ? id : 0;
}

/* Code that can never fail has no deoptimization data. */
SHARED_INLINE bool v8_has_data(const struct v8_code_work *w)
{
	return w->data[V8_ARRAY_LENGTH / 8] >> 32;
}

/* Returns the function for which the optimized code in w->data was made. */
SHARED_INLINE __u64 v8_owner_of_data(struct v8_code_work *w, const struct v8_code_layout *l)
{
	__u64 shared = v8_late_element(w, l, V8_DATA_SHARED);
	return l->data_wraps_shared ? v8_field(shared, V8_WRAPPER_SHARED) : shared;
}

/* Copies the deoptimization data of the code in w->code to w->data. Returns whether it could. */
SHARED_INLINE bool v8_copy_data(struct v8_code_work *w, const struct v8_code_layout *l)
{
	__u64 data = v8_code_data(w, l);
	/* An empty array may lie at the end of its page. */
	return v8_copy_words(w->data, data,
			     V8_ARRAY_DATA + 8 * (l->data_literals + V8_DATA_EXITS)) ||
	       v8_copy_words(w->data, data, V8_ARRAY_DATA);
}

/* Adds what only the deoptimization data in w->data leads to, to the record. */
__noinline int v8_set_data_parts(struct scratch *s, __u64 start)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return 0;
	const struct v8_code_layout *l = v8_code_layout(s);
	bool is_maglev = w->record.kind == V8_RECORD_MAGLEV;
	v8_set_bytes(s, V8_PART_SITES, v8_late_element(w, l, V8_DATA_SITES));
	w->record.optimized.first_exit = v8_late_element(w, l, V8_DATA_FIRST_EXIT) >> 32;

	/* The safepoints follow the instructions. Their header has their number and then their
	 * widths. TurboFan's ends there, and Maglev's is always 16 bytes. */
	__u64 table = start + v8_code_u32(w, l->code_size);
	__u64 count_at = table + (is_maglev ? l->maglev_safepoints : l->turbofan_safepoints);
	__u64 header = runtime_read(count_at);
	w->record.optimized.safepoint_widths = header >> 32;
	v8_set_part(w, V8_PART_SAFEPOINTS, is_maglev ? table + 16 : count_at + 8,
		    (__u64)(__u32)header *
			    v8_safepoint_widths_unpack(header >> 32, w->record.kind).all);
	if (!is_maglev)
		return 0;
	__u64 first = l->data_literals + V8_DATA_EXITS;
	v8_set_part(w, V8_PART_EXITS, v8_code_data(w, l) - 1 + V8_ARRAY_DATA + 8 * first,
		    8 * ((w->data[V8_ARRAY_LENGTH / 8] >> 32) - first));
	v8_set_bytes(s, V8_PART_TRANSLATIONS, v8_data_element(w, V8_DATA_TRANSLATIONS));
	v8_set_part(w, V8_PART_INSTRUCTIONS, start, v8_code_u32(w, l->code_size));
	return 0;
}

/* Sends the optimized code in w->code and w->data. `function` is the id of its own function. */
SHARED_INLINE bool v8_send_optimized(struct scratch *s, struct v8_code_work *w, __u32 kind,
				     __u64 id, __u64 start, __u64 function)
{
	const struct v8_code_layout *l = v8_code_layout(s);
	w->function_ids[0] = function;
	w->n_functions = 1;
	/* The literals begin with the inlined functions. */
	for (__u64 i = 1; i < V8_MAX_FUNCTIONS; i++) {
		if (!v8_has_data(w) || i > v8_data_element(w, V8_DATA_N_INLINED) >> 32)
			break;
		__u64 literals = v8_late_element(w, l, V8_DATA_LITERALS);
		__u64 shared = v8_field(literals, V8_ARRAY_DATA + 8 * (i - 1)) & ~V8_WEAK_BIT;
		/* A gap would stay for as long as the record does, so the next sample tries again.
		 */
		if (!(w->function_ids[i] =
			      v8_identify_function(s, shared, kind == V8_RECORD_MAGLEV)))
			return false;
		w->n_functions++;
	}
	v8_begin_record(s, w, kind, id);
	w->record.sizes[V8_PART_FUNCTIONS] = 8 * w->n_functions;
	v8_set_bytes(s, V8_PART_POSITIONS, v8_code_positions(w, l));
	if (v8_has_data(w))
		v8_set_data_parts(s, start);
	return v8_send_record(s);
}

/* Returns the id of the optimized code in w->code, or 0. */
SHARED_INLINE __u64 v8_identify_optimized(struct scratch *s, struct v8_code_work *w, __u32 kind,
					  __u64 start, __u64 shared)
{
	const struct v8_code_layout *l = v8_code_layout(s);
	__u64 hash = hash_word(v8_seed(s, kind), v8_code_data(w, l));
	if (!v8_copy_data(w, l))
		return 0;
	if (!v8_has_data(w))
		hash = hash_word(hash + start, v8_identify_function(s, shared, false));
	else if (stepper_is_late(s) && shared != v8_owner_of_data(w, l))
		return 0; /* Other code may have taken the place of the frame's. */
	else
		hash = hash_word(hash, v8_late_element(w, l, V8_DATA_SERIAL));
	__u64 id = runtime_id(stepper_salt(s), hash_word(hash + v8_code_positions(w, l),
							 v8_code_u32(w, l->code_size)));
	if (v8_was_sent(id))
		return id;
	__u64 function = v8_identify_function(s, v8_has_data(w) ? v8_owner_of_data(w, l) : shared,
					      kind == V8_RECORD_MAGLEV);
	return function && v8_may_describe(s) && v8_send_optimized(s, w, kind, id, start, function)
		       ? id
		       : 0;
}

/* Adds the frames for an address in compiled code. `code` is the Code object, whose first words are
 * in the workspace, and `start` its first instruction. `place` counts from there, and has
 * V8_PLACE_IS_LEAF added unless it is that of a return address. `shared` is the frame's function,
 * or 0 if that is not known, which only optimized code in a step that is not late can do without.
 */
__noinline int v8_add_code(struct scratch *s, __u64 code, __u64 start, __u32 place, __u64 shared)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return 0;
	const struct v8_code_layout *l = v8_code_layout(s);
	__u32 tier = (v8_code_u32(w, l->code_flags) & V8_CODE_KIND) - l->kind_baseline;
	__u64 id = 0;
	if (tier == 0)
		id = v8_identify_baseline(s, w, code, shared);
	else if (tier <= 2)
		id = v8_identify_optimized(s, w, V8_RECORD_BASELINE + tier, start, shared);
	stepper_add(s, id, place);
	return 0;
}

/* A function in BPF takes at most five arguments. */
SHARED_INLINE void v8_add_compiled(struct scratch *s, __u64 code, __u64 start, __u64 pc,
				   bool is_leaf, __u64 shared)
{
	v8_add_code(s, code, start, ((pc - start) & V8_PLACE_OFFSET) | is_leaf * V8_PLACE_IS_LEAF,
		    shared);
}
