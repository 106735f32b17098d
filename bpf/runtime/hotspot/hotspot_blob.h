/* Finds the blob of HotSpot's code cache that a pc is in. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_read.h"
#include "bpf/runtime/hotspot/hotspot_rule.h"

/* A hop goes back at most 254 segments. Blocks that were merged make shorter ones. */
#define HOTSPOT_MAX_HOPS 256
#define HOTSPOT_MAX_ROUTINES 1024
#define HOTSPOT_FREE_SEGMENT 255
#define HOTSPOT_HEADER_BYTES 512
#define HOTSPOT_MAX_FRAME_WORDS (1 << 17)

/* A copy of the start of a block: the HeapBlock, and then the CodeBlob. */
struct hotspot_header {
	__u8 bytes[HOTSPOT_HEADER_BYTES + sizeof(__u64)];
};

struct hotspot_search {
	struct hotspot_header header;
	__u64 map, segment;
	__u64 name[3];
	__u64 has_found;
	/* A StubCodeDesc: the next one, a group, a name, a number in Java 8 only, a start, an end.
	 */
	__u64 routine[6];
	__u64 pc, has_numbers;
};

SHARED_INLINE const struct hotspot_heap *hotspot_find_heap(const struct hotspot_process *p,
							   __u64 pc)
{
	for (int i = 0; i < HOTSPOT_MAX_HEAPS; i++)
		if (pc >= p->heaps[i].low && pc < p->heaps[i].high)
			return &p->heaps[i];
	return 0;
}

SHARED_INLINE bool hotspot_is_interpreter(const struct hotspot_process *p, __u64 pc)
{
	return pc >= p->interpreter_start && pc < p->interpreter_end;
}

SHARED_INLINE __u64 hotspot_header_word(const struct hotspot_header *h, __u64 offset)
{
	typedef __u64 __attribute__((aligned(1), may_alias)) unaligned_word;
	return *(const unaligned_word *)&h->bytes[bounded_modulo(offset, HOTSPOT_HEADER_BYTES)];
}

SHARED_INLINE __u64 hotspot_blob_field(const struct hotspot_process *p,
				       const struct hotspot_header *h, enum hotspot_field field)
{
	return hotspot_header_word(h, p->fields[HOTSPOT_HEAP_BLOCK_SIZE] + p->fields[field]);
}

/* A HeapBlock has its length in its first half, and then this flag. */
SHARED_INLINE bool hotspot_is_in_use(const struct hotspot_process *p,
				     const struct hotspot_header *h)
{
	return (__u8)hotspot_header_word(h, p->fields[HOTSPOT_HEAP_BLOCK_SIZE] / 2);
}

/* Reads a block's header up to the field that tells one tenant of the block from the next: the
 * compile id of a method, or else the name. Returns a word that changes with the tenant. The id
 * alone would not do: a free block keeps it, while a new block is cut from its far end. But the
 * HeapBlock then says that it is free. */
SHARED_INLINE __u64 hotspot_read_tenant(const struct hotspot_process *p, struct hotspot_header *h,
					__u64 block, bool is_method)
{
	__u64 at =
		p->fields[HOTSPOT_HEAP_BLOCK_SIZE] +
		(is_method ? p->fields[HOTSPOT_NMETHOD_COMPILE_ID] : p->fields[HOTSPOT_BLOB_NAME]);
	bpf_probe_read_user(h->bytes, bounded_to(at + 8, HOTSPOT_HEADER_BYTES), (void *)block);
	__u64 length = hotspot_header_word(h, 0);
	return (length << 1 | hotspot_is_in_use(p, h)) << 32 | (__u32)hotspot_header_word(h, at);
}

SHARED_INLINE __u64 hotspot_block_bytes(const struct hotspot_process *p, __u64 tenant)
{
	return tenant >> 33 << p->segment_shift % 64;
}

/* Each byte of a heap's map says how far back the block of its segment starts, in one hop or more.
 */
LOOP_CALLBACK(hotspot_hop, __u32 unused, struct hotspot_search **context)
{
	struct hotspot_search *search = *context;
	__u8 back = HOTSPOT_FREE_SEGMENT;
	if (bpf_probe_read_user(&back, 1, (void *)(search->map + search->segment)) < 0 ||
	    back == HOTSPOT_FREE_SEGMENT || back > search->segment)
		return true;
	search->segment -= back;
	search->has_found = !back;
	return !back;
}

#define HOTSPOT_WORD(text)                                                          \
	((__u64)(text)[0] | (__u64)(text)[1] << 8 | (__u64)(text)[2] << 16 |        \
	 (__u64)(text)[3] << 24 | (__u64)(text)[4] << 32 | (__u64)(text)[5] << 40 | \
	 (__u64)(text)[6] << 48 | (__u64)(text)[7] << 56)

SHARED_INLINE enum hotspot_blob_kind hotspot_kind_by_name(const __u64 *name)
{
	__u64 start = name[0];
	if (start == HOTSPOT_WORD("I2C/C2I adapters") ||
	    start == HOTSPOT_WORD("MethodHandles adapters"))
		return HOTSPOT_IN_ADAPTER;
	if (start == HOTSPOT_WORD("vtable chunks") || start == HOTSPOT_WORD("InlineCacheBuffer"))
		return HOTSPOT_IN_DISPATCH;
	if (start == HOTSPOT_WORD("DeoptimizationBlob") ||
	    start == HOTSPOT_WORD("UncommonTrapBlob"))
		return HOTSPOT_IN_DEOPTIMIZER;
	if (start == HOTSPOT_WORD("ExceptionBlob"))
		return HOTSPOT_IN_CATCHER;
	/* "StubRoutines (continuation stubs)", with or without the first space. Sixteen bytes do
	 * not tell it from "StubRoutines (compiler stubs)". */
	if (start == HOTSPOT_WORD("StubRoutines") &&
	    (name[2] == HOTSPOT_WORD("ntinuation") || name[2] == HOTSPOT_WORD("tinuation")))
		return HOTSPOT_IN_THAW;
	return HOTSPOT_IN_STUB;
}

/* Fills in `blob`, and leaves its header in `search`. Returns false if the pc is in none. */
__noinline int hotspot_find_blob(struct scratch *s, struct hotspot_search *search,
				 struct hotspot_blob *blob, __u64 pc)
{
	if (!s || !search || !blob)
		return false;
	const struct hotspot_process *p = hotspot_process(s);
	const struct hotspot_heap *heap = hotspot_find_heap(p, pc);
	if (!heap)
		return false;
	__u64 low = heap->low, shift = p->segment_shift % 64;
	search->map = heap->segment_map;
	search->segment = (pc - low) >> shift;
	search->has_found = false;
	struct hotspot_search *context = search;
	bpf_loop(HOTSPOT_MAX_HOPS, hotspot_hop, &context, 0);
	if (!search->has_found)
		return false;

	struct hotspot_header *h = &search->header;
	blob->block = low + (search->segment << shift);
	blob->address = blob->block + p->fields[HOTSPOT_HEAP_BLOCK_SIZE];
	/* A small stub may end within the header's size, and at the last page that was touched. */
	__u64 rest = HOTSPOT_PAGE_BYTES - blob->block % HOTSPOT_PAGE_BYTES;
	if (bpf_probe_read_user(h->bytes, HOTSPOT_HEADER_BYTES, (void *)blob->block) < 0 &&
	    bpf_probe_read_user(h->bytes, bounded_to(rest, HOTSPOT_HEADER_BYTES),
				(void *)blob->block) < 0)
		return false;
	blob->end = blob->address + (__u32)hotspot_blob_field(p, h, HOTSPOT_BLOB_SIZE);
	blob->name = hotspot_blob_field(p, h, HOTSPOT_BLOB_NAME);
	/* Methods are not told by their name, which is in a page that the kernel may reclaim. */
	blob->kind = HOTSPOT_IN_METHOD;
	if ((__u16)hotspot_blob_field(p, h, HOTSPOT_BLOB_HEADER_SIZE) !=
	    p->fields[HOTSPOT_NMETHOD_SIZE]) {
		bpf_probe_read_user(search->name, sizeof(search->name), (void *)blob->name);
		blob->kind = hotspot_kind_by_name(search->name);
	}

	__u32 n_words = hotspot_blob_field(p, h, HOTSPOT_BLOB_FRAME_WORDS);
	blob->frame_bytes = n_words < HOTSPOT_MAX_FRAME_WORDS ? 8 * n_words : 0;
	__u64 code = hotspot_find_part(p, blob->address, HOTSPOT_CODE);
	/* The field has 16 bits in newer JVMs, and no prologue is longer than that allows. */
	blob->frame_complete = code + (__s16)hotspot_blob_field(p, h, HOTSPOT_BLOB_FRAME_COMPLETE);
	return pc >= code && pc < blob->end && hotspot_is_in_use(p, h);
}

LOOP_CALLBACK(hotspot_try_routine, __u32 unused, struct hotspot_search **context)
{
	struct hotspot_search *search = *context;
	__u64 *routine = search->routine;
	if (!routine[0] ||
	    bpf_probe_read_user(routine, sizeof(search->routine), (void *)routine[0]) < 0)
		return true;
	__u64 start = search->has_numbers ? routine[4] : routine[3];
	__u64 end = search->has_numbers ? routine[5] : routine[4];
	search->has_found = search->pc >= start && search->pc < end;
	return search->has_found;
}

/* Returns the address of the best name for a pc in the stub that was found last. A few blobs hold
 * hundreds of routines, such as those that copy arrays. */
__noinline __u64 hotspot_name_stub(struct scratch *s, struct hotspot_search *search,
				   const struct hotspot_blob *blob, __u64 pc)
{
	if (!s || !search || !blob)
		return 0;
	const struct hotspot_process *p = hotspot_process(s);
	if (!p->routine_list || search->name[0] != HOTSPOT_WORD("StubRoutines"))
		return blob->name;
	search->routine[0] = runtime_read(p->routine_list);
	search->pc = pc;
	search->has_numbers = p->version == 8;
	search->has_found = false;
	struct hotspot_search *context = search;
	bpf_loop(HOTSPOT_MAX_ROUTINES, hotspot_try_routine, &context, 0);
	return search->has_found && runtime_read(search->routine[2]) ? search->routine[2]
								     : blob->name;
}
