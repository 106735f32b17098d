/* Names the frames that HotSpot's step finds: interpreted methods, compiled code with the methods
 * that are inlined into it, and stubs. Each function here may nest three calls, its own included.
 *
 * An nmethod is a compiled method. It has a sorted array of PcDescs, each of which leads from an
 * offset in the code to a scope: a method, a bytecode, and the scope into which it was inlined.
 * Only the one chain of scopes that a sample needs is sent, since most of them are never met. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_methods.h"

#define HOTSPOT_PAGE_BYTES 4096
#define HOTSPOT_MAX_SEARCH_STEPS 20
#define HOTSPOT_NUMBER_BYTES 5

/* The arguments of stepper_add(). */
struct hotspot_place {
	__u64 code;
	__u32 place;
};

struct hotspot_scope_space {
	struct hotspot_place result;
	__u64 pc_descs;
	__u32 low, high; /* The range of PcDescs that is left to search. */
	__u64 scopes, metadata;
	__u32 scope, n_decoded;
	__u8 bytes[16]; /* The start of a scope, of which n_decoded have been used. */
	struct hotspot_record record;
	struct hotspot_scope chain[HOTSPOT_MAX_INLINED];
};

STEPPER_WORKSPACE(struct hotspot_scope_space, hotspot_scope_space, 1)

SHARED_INLINE __u64 hotspot_bytecode_index(const struct hotspot_method *method, __u64 pointer)
{
	return pointer - (method->bytecodes << 16 >> 16);
}

/* Returns whether `method` is a Method, and `pointer` is among its bytecodes. */
SHARED_INLINE bool hotspot_method_holds(struct scratch *s, __u64 method, __u64 pointer)
{
	const struct hotspot_method_space *w = hotspot_method_space(0);
	return w && hotspot_find_method(s, method) &&
	       hotspot_bytecode_index(&w->found, pointer) < w->found.bytecodes >> 48;
}

/* Adds the frame of an interpreted method. A `bytecode_pointer` of 0 stands for the method's entry.
 * Returns false, and adds nothing, if `method` is not a Method. */
__noinline int hotspot_add_interpreted(struct scratch *s, __u64 method, __u64 bytecode_pointer)
{
	const struct hotspot_method_space *w = hotspot_method_space(0);
	if (!s || !w || !hotspot_find_method(s, method))
		return false;
	__u64 index = hotspot_bytecode_index(&w->found, bytecode_pointer);
	__u64 size = w->found.bytecodes >> 48;
	/* During a collection, Java 8 keeps the index in place of the pointer. */
	if (bytecode_pointer < size)
		index = bytecode_pointer;
	if (!bytecode_pointer || !size)
		stepper_add(s, w->found.id, 0);
	else
		stepper_add(s, w->found.id, index < size ? index + 1 : HOTSPOT_PLACE_APPROXIMATE);
	return true;
}

/* Takes the next compressed number from the scope that has been copied. */
__noinline __u32 hotspot_take_number(__u32 bias)
{
	struct hotspot_scope_space *w = hotspot_scope_space(0);
	if (!w)
		return 0;
	__u32 value = 0;
	for (int i = 0; i < HOTSPOT_NUMBER_BYTES; i++) {
		__u32 byte = bounded_at(w->bytes, w->n_decoded++);
		value += (byte - bias) << 6 * i;
		if (byte < 192)
			break;
	}
	return value;
}

/* Copies up to `size` bytes, a constant. Leaves zeros for those in a next page that is absent. */
SHARED_INLINE bool hotspot_copy_some(void *to, __u32 size, __u64 from)
{
	return bpf_probe_read_user(to, size, (void *)from) == 0 ||
	       bpf_probe_read_user(to,
				   bounded_to(HOTSPOT_PAGE_BYTES - from % HOTSPOT_PAGE_BYTES, size),
				   (void *)from) == 0;
}

/* Appends the current scope to the chain, and moves on to its caller. Returns the address of its
 * Method, or 0 if it cannot be read. */
__noinline __u64 hotspot_take_scope(__u32 bias)
{
	struct hotspot_scope_space *w = hotspot_scope_space(0);
	if (!w || !hotspot_copy_some(w->bytes, sizeof(w->bytes), w->scopes + w->scope))
		return 0;
	w->n_decoded = 0;
	w->scope = hotspot_take_number(bias);
	__u64 index = hotspot_take_number(bias);
	__u64 place = hotspot_take_number(bias);
	bounded_at(w->chain, w->record.n_scopes++).place = place <= HOTSPOT_PLACE_INDEX ? place : 0;
	return index ? runtime_read(w->metadata + 8 * (index - 1)) : 0;
}

/* Halves the range in which the first PcDesc at or after `offset` lies. Returns whether the search
 * must go on. */
__noinline int hotspot_narrow_search(struct scratch *s, __s32 offset)
{
	struct hotspot_scope_space *w = hotspot_scope_space(0);
	if (!s || !w || w->low >= w->high)
		return false;
	const struct hotspot_process *p = hotspot_process(s);
	__u32 middle = (w->low + w->high) / 2;
	__u64 pc_desc = w->pc_descs + (__u64)middle * p->fields[HOTSPOT_PC_DESC_SIZE];
	if (hotspot_field(__s32, p, pc_desc, HOTSPOT_PC_DESC_PC) < offset)
		w->low = middle + 1;
	else
		w->high = middle;
	return true;
}

/* Sets w->scope to the scope for `pc`, or to 0 if only the compiled method is known, and
 * w->result.place to the flags. A PcDesc describes the code that ends at it. */
__noinline int hotspot_find_scope(struct scratch *s, __u64 nmethod, __u64 pc, __u32 is_leaf)
{
	struct hotspot_scope_space *w = hotspot_scope_space(0);
	if (!s || !w)
		return 0;
	const struct hotspot_process *p = hotspot_process(s);
	__s32 offset = (__s32)(pc - hotspot_find_part(p, nmethod, HOTSPOT_CODE));
	w->scope = 0;
	w->result.place = 0;
	if (is_leaf && offset < hotspot_frame_complete(p, nmethod))
		return 0;
	w->pc_descs = hotspot_find_part(p, nmethod, HOTSPOT_PC_DESCS);
	__u64 size = p->fields[HOTSPOT_PC_DESC_SIZE];
	__u64 n = (hotspot_find_part(p, nmethod, HOTSPOT_PC_DESCS_END) - w->pc_descs) / size;
	if (!n) /* This is the wrapper of a native method. */
		return 0;
	w->result.place = HOTSPOT_PLACE_APPROXIMATE;
	if (n >> HOTSPOT_MAX_SEARCH_STEPS)
		return 0;
	w->low = 0;
	w->high = n;
	for (int i = 0; i < HOTSPOT_MAX_SEARCH_STEPS; i++)
		if (!hotspot_narrow_search(s, offset + (__s32)is_leaf))
			break;
	if (w->low >= n)
		return 0;
	__u64 pc_desc = w->pc_descs + w->low * size;
	w->scope = hotspot_field(__u32, p, pc_desc, HOTSPOT_PC_DESC_SCOPE);
	if (w->scope && hotspot_field(__s32, p, pc_desc, HOTSPOT_PC_DESC_PC) == offset)
		w->result.place = 0;
	return 0;
}

/* Finds where the scopes of an nmethod are, and begins the record of a chain of them. */
__noinline int hotspot_begin_chain(struct scratch *s, __u64 nmethod)
{
	struct hotspot_scope_space *w = hotspot_scope_space(0);
	if (!s || !w)
		return 0;
	w->scopes = hotspot_find_part(hotspot_process(s), nmethod, HOTSPOT_SCOPES);
	w->metadata = hotspot_find_part(hotspot_process(s), nmethod, HOTSPOT_METADATA);
	w->record.kind = HOTSPOT_RECORD_INLINED;
	w->record.n_scopes = 0;
	return 0;
}

/* Leaves the result of hotspot_identify_compiled() in w->result. */
__noinline int hotspot_describe_compiled(struct scratch *s, __u64 nmethod, __u64 pc, __u32 is_leaf)
{
	struct hotspot_scope_space *w = hotspot_scope_space(0);
	const struct hotspot_method_space *m = hotspot_method_space(0);
	if (!s || !w || !m)
		return 0;
	const struct hotspot_process *p = hotspot_process(s);
	w->result.code = 0;
	hotspot_find_scope(s, nmethod, pc, is_leaf);
	if (!w->scope) {
		if (hotspot_find_method(s,
					hotspot_field(__u64, p, nmethod, HOTSPOT_NMETHOD_METHOD)))
			w->result.code = m->found.id;
		return 0;
	}
	/* No two compilations of one JVM have the same id. */
	__u64 compile_id = hotspot_field(__u32, p, nmethod, HOTSPOT_NMETHOD_COMPILE_ID);
	__u64 id = runtime_id(stepper_salt(s),
			      hash_word(stepper_salt(s) + nmethod, compile_id << 32 | w->scope));
	if (runtime_was_sent(id)) {
		w->result.code = id;
		return 0;
	}

	w->record.head = (struct runtime_code_record){RECORD_RUNTIME_CODE, stepper_runtime(s), id};
	hotspot_begin_chain(s, nmethod);
	for (int i = 0; i < HOTSPOT_MAX_INLINED && w->scope; i++) {
		if (!hotspot_find_method(s, hotspot_take_scope(p->number_bias)) || !m->found.id)
			return 0;
		w->chain[i].method = m->found.id;
	}
	if (w->scope) /* An unread frame stands for the callers that find no room. */
		w->chain[HOTSPOT_MAX_INLINED - 1].method = 0;
	if (w->record.n_scopes == 1) {
		w->result.code = w->chain[0].method;
		w->result.place |= w->chain[0].place;
		return 0;
	}
	__u64 size = bounded_to(w->record.n_scopes, HOTSPOT_MAX_INLINED) * sizeof(w->chain[0]);
	if (bpf_ringbuf_output(&ring, &w->record, sizeof(w->record) + size, BPF_RB_NO_WAKEUP) ==
	    0) {
		w->result.code = w->record.head.id;
		runtime_mark_sent(w->result.code);
	}
	return 0;
}

/* Describes a place in an nmethod. For a caller, `pc` is the return address itself. The result
 * holds for as long as the salt and the nmethod's compile id stay the same, unless its code is 0,
 * which means that the place could not be read or sent this time. */
SHARED_INLINE struct hotspot_place hotspot_identify_compiled(struct scratch *s, __u64 nmethod,
							     __u64 pc, bool is_leaf)
{
	hotspot_describe_compiled(s, nmethod, pc, is_leaf);
	const struct hotspot_scope_space *w = hotspot_scope_space(0);
	return w ? w->result : (struct hotspot_place){0, 0};
}

/* Returns the id of the stub or codelet whose name is the C string at that address, or 0 if the
 * ring is full. A name that cannot be read becomes "stub". The place in a stub is always 0. */
__noinline __u64 hotspot_identify_stub(struct scratch *s, __u64 name_address)
{
	struct hotspot_method_space *w = hotspot_method_space(0);
	if (!s || !w)
		return 0;
	hotspot_begin_record(w, HOTSPOT_RECORD_STUB);
	hotspot_copy_some(w->texts, HOTSPOT_MAX_STUB_BYTES, name_address);
	w->size = HOTSPOT_MAX_STUB_BYTES;
	__u64 id = hotspot_hash_texts(s, 0);
	return runtime_was_sent(id) ? id : hotspot_send_texts(s, id);
}
