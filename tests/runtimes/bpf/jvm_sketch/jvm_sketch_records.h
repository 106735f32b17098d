/* What the sketch of a HotSpot walker is told about a JVM, and what it sends. */
#pragma once

#include "bpf/shared/runtime_records.h"

#define JVM_MAX_HEAPS 3

/* Offsets of fields in HotSpot's classes, and the sizes of two. */
enum jvm_field {
	JVM_HEAP_BLOCK_SIZE,
	JVM_POOL_SIZE,
	JVM_BLOB_NAME,
	JVM_BLOB_CODE,
	JVM_BLOB_FRAME_WORDS,
	JVM_BLOB_FRAME_COMPLETE,
	JVM_BLOB_METHOD,
	JVM_METHOD_CONST,
	JVM_CONST_POOL,
	JVM_CONST_NAME_INDEX,
	JVM_POOL_HOLDER,
	JVM_CLASS_NAME,
	JVM_SYMBOL_LENGTH,
	JVM_SYMBOL_BODY,
	N_JVM_FIELDS,
};

struct jvm_process {
	struct jvm_heap {
		__u64 low, high;
		__u64 segment_map, segment_shift;
	} heaps[JVM_MAX_HEAPS];
	__u64 interpreter_start, interpreter_end;
	__u16 fields[N_JVM_FIELDS];
};

struct jvm_symbol {
	__u16 length;
	char text[126];
};

struct jvm_method_record {
	struct runtime_code_record head;
	struct jvm_symbol class_name, name;
};
