/* What HotSpot's walker is told about a JVM, and the records in which it describes the JVM's code.
 *
 * No offset is built in. The daemon takes each from the tables in which the JVM describes its own
 * C++ classes, by the rows of daemon/runtime/hotspot/jvm/jvm_layout.c. */
#pragma once

#include "bpf/shared/runtime_records.h"

#define HOTSPOT_MAX_HEAPS 4
#define HOTSPOT_OWN_LOADERS 3
/* The value of an optional field that this JVM lacks. */
#define HOTSPOT_ABSENT 0xffff

/* The offsets of fields, and the sizes of classes. */
enum hotspot_field {
	HOTSPOT_HEAP_BLOCK_SIZE,
	HOTSPOT_BLOB_NAME,
	HOTSPOT_BLOB_SIZE,
	HOTSPOT_BLOB_HEADER_SIZE,
	HOTSPOT_BLOB_FRAME_WORDS,
	HOTSPOT_BLOB_FRAME_COMPLETE, /* Read it with hotspot_frame_complete(). */
	HOTSPOT_NMETHOD_SIZE,
	HOTSPOT_NMETHOD_METHOD,
	HOTSPOT_NMETHOD_COMPILE_ID,
	HOTSPOT_NMETHOD_ORIGINAL_PC,
	HOTSPOT_PC_DESC_SIZE,
	HOTSPOT_PC_DESC_PC,
	HOTSPOT_PC_DESC_SCOPE,
	HOTSPOT_METHOD_CONST,
	HOTSPOT_CONST_SIZE,
	HOTSPOT_CONST_WORDS,
	HOTSPOT_CONST_POOL,
	HOTSPOT_CONST_FLAGS,
	HOTSPOT_CONST_CODE_SIZE,
	HOTSPOT_CONST_NAME,
	HOTSPOT_CONST_SIGNATURE,
	HOTSPOT_POOL_SIZE,
	HOTSPOT_POOL_HOLDER,
	HOTSPOT_POOL_LENGTH,
	HOTSPOT_POOL_CACHE,
	HOTSPOT_POOL_FILE, /* Either this or HOTSPOT_CLASS_FILE is absent. */
	/* A call's operand is an index into entries, each of which has an index into the pool. If
	 * this field is absent, the entries are in the pool's cache itself. */
	HOTSPOT_CACHE_ENTRIES,
	HOTSPOT_ENTRIES_FIRST,
	HOTSPOT_ENTRIES_STRIDE,
	HOTSPOT_ENTRIES_INDEX,
	HOTSPOT_CLASS_FILE,
	HOTSPOT_CLASS_POOL,
	HOTSPOT_CLASS_NAME,
	HOTSPOT_CLASS_LOADER,
	HOTSPOT_SYMBOL_LENGTH,
	HOTSPOT_SYMBOL_BODY,
	HOTSPOT_THREAD_ANCHOR,
	HOTSPOT_THREAD_VFRAMES,
	HOTSPOT_ANCHOR_SP,
	HOTSPOT_ANCHOR_PC,
	HOTSPOT_ANCHOR_FP,
	HOTSPOT_WRAPPER_ANCHOR,
	N_HOTSPOT_FIELDS,
};

/* The addresses that follow from a blob's header. All but the first are only in an nmethod. */
enum hotspot_part {
	HOTSPOT_CODE,
	HOTSPOT_VERIFIED_ENTRY,
	HOTSPOT_DEOPT_HANDLER,
	HOTSPOT_DEOPT_MH_HANDLER,
	HOTSPOT_PC_DESCS,
	HOTSPOT_PC_DESCS_END,
	HOTSPOT_SCOPES,
	HOTSPOT_METADATA,
	N_HOTSPOT_PARTS,
};

/* A part's address is a pointer, or else the blob's own address, plus a 32-bit and a 16-bit number.
 * These are their offsets in the blob, or 0 for one that is not used. */
struct hotspot_sum {
	__u16 pointer, number, short_number;
};

/* How to find a virtual thread's frozen frames (hotspot_frozen.h). */
struct hotspot_chunk_layout {
	/* The address of a variable with the pc that a continuation returns to, or 0. */
	__u64 entry_return;
	__u64 heap_base;
	__u8 heap_shift, has_narrow_references;
	__u8 tail; /* The offset of a Continuation's newest chunk. */
	/* Offsets in a StackChunk. `stack` is 0 if chunks cannot be followed. If `size` is not 0,
	 * the frames' end is counted back from that. */
	__u8 parent, continuation, sp, bottom, size, stack;
};

struct hotspot_process {
	struct hotspot_heap {
		__u64 low, high; /* Both are 0 in an unused element. */
		__u64 segment_map;
	} heaps[HOTSPOT_MAX_HEAPS];
	__u64 interpreter_start, interpreter_end;
	/* The address of the head of the list that names the routines within blobs, or 0. */
	__u64 routine_list;
	/* The address of a 32-bit count that grows before a class can be unloaded, or 0. */
	__u64 n_collections;
	/* The archive of shared classes, whose methods are never freed. */
	__u64 archive_start, archive_end;
	/* The address of a 64-bit count of the classes that have been unloaded, or 0. */
	__u64 n_unloaded;
	/* The ClassLoaderData of the JDK's own loaders, which unload nothing; or 0. */
	__u64 own_loaders[HOTSPOT_OWN_LOADERS];
	struct hotspot_chunk_layout chunks;
	struct hotspot_sum parts[N_HOTSPOT_PARTS];
	__u16 fields[N_HOTSPOT_FIELDS];
	__u8 version; /* Java's, such as 8 or 21. */
	__u8 segment_shift;
	__u8 frame_complete_bytes;
	__u8 number_bias; /* What is added to each byte of a compressed number. */
};

/* A place is a bytecode's index plus 1, or 0 for the method's entry, with these flags. */
#define HOTSPOT_PLACE_INDEX 0x1ffff
#define HOTSPOT_PLACE_APPROXIMATE (1 << 20)

enum hotspot_record_kind {
	HOTSPOT_RECORD_METHOD,
	HOTSPOT_RECORD_INLINED,
	HOTSPOT_RECORD_STUB,
};

enum hotspot_text {
	HOTSPOT_TEXT_CLASS,
	HOTSPOT_TEXT_NAME,
	HOTSPOT_TEXT_SIGNATURE,
	HOTSPOT_TEXT_FILE,
	HOTSPOT_TEXT_LINES,
	N_HOTSPOT_TEXTS,
};

#define HOTSPOT_MAX_NAME_BYTES 1024
#define HOTSPOT_MAX_LINES_BYTES 8192
#define HOTSPOT_MAX_STUB_BYTES 64
#define HOTSPOT_MAX_INLINED 64

/* A method's record is followed by its texts, as the JVM stores them. A stub's is followed by
 * HOTSPOT_MAX_STUB_BYTES that begin with its name. A place in compiled code at which methods are
 * inlined is followed by a struct hotspot_scope for each, innermost first. */
struct hotspot_record {
	struct runtime_code_record head;
	__u8 kind;
	__u8 number_bias;
	__u16 n_scopes;
	__u16 sizes[N_HOTSPOT_TEXTS];
	__u16 padding;
};

struct hotspot_scope {
	__u64 method; /* The id of an earlier record, or 0 if the method could not be read. */
	__u64 place;
};
