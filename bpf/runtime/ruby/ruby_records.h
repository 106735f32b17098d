/* What the daemon tells the Ruby walker about a process, and the parts of CRuby's structs that are
 * the same in every version. Offsets are in bytes. */
#pragma once

#include "bpf/runtime/named_records.h"

/* An execution context: a thread's or a fiber's. Its frames are at the end of its stack. */
#define RUBY_CONTEXT_STACK 0
#define RUBY_CONTEXT_STACK_WORDS 8
#define RUBY_CONTEXT_FRAME 16
#define RUBY_CONTEXT_THREAD 48
#define RUBY_THREAD_VM 32

#define RUBY_FRAME_PC 0
#define RUBY_FRAME_ISEQ 16
#define RUBY_FRAME_ENVIRONMENT 32

/* The three words that end at a frame's environment pointer. */
#define RUBY_ENVIRONMENT_ENTRY 0
#define RUBY_ENVIRONMENT_OUTER 8
#define RUBY_ENVIRONMENT_FLAGS 16
#define RUBY_IS_LOCAL 0x2
#define RUBY_IS_FINISH 0x20 /* The evaluator returns when this frame does. */
#define RUBY_MAGIC_MASK 0x7fff0001
#define RUBY_MAGIC_METHOD 0x11110001
#define RUBY_MAGIC_BLOCK 0x22220001
#define RUBY_MAGIC_CLASS 0x33330001
#define RUBY_MAGIC_TOP 0x44440001
#define RUBY_MAGIC_C_FUNCTION 0x55550001
#define RUBY_MAGIC_C_BLOCK 0x66660001
#define RUBY_MAGIC_EVAL 0x77770001
#define RUBY_MAGIC_RESCUE 0x78880001
#define RUBY_MAGIC_DUMMY 0x79990001

/* The first word of an object. */
#define RUBY_TYPE_MASK 0x1f
#define RUBY_TYPE_CLASS 0x02
#define RUBY_TYPE_MODULE 0x03
#define RUBY_TYPE_STRING 0x05
#define RUBY_TYPE_ARRAY 0x07
#define RUBY_TYPE_INCLUDED 0x1c
#define RUBY_INTERNAL_MASK 0xf01f
#define RUBY_INTERNAL_SPECIAL_VARIABLES 0x201a
#define RUBY_INTERNAL_METHOD_ENTRY 0x601a
#define RUBY_INTERNAL_ISEQ 0x701a
#define RUBY_STRING_IS_OUTSIDE (1 << 13)
#define RUBY_ARRAY_IS_INSIDE (1 << 13)

#define RUBY_ISEQ_BODY 16
#define RUBY_BODY_INSTRUCTIONS 8
#define RUBY_BODY_PATH 64
#define RUBY_BODY_LABEL 80
#define RUBY_BODY_FIRST_LINE 88
#define RUBY_LINE_ENTRY_BYTES 12
#define RUBY_DEFINITION_ID 32
#define RUBY_SYMBOLS_TABLE 16
#define RUBY_GC_IS_RUNNING (1 << 5)

enum ruby_kind {
	RUBY_INSTANCE_METHOD, /* Or code that has no class. */
	RUBY_SINGLETON_METHOD,
	RUBY_GARBAGE_COLLECTION,
};

/* Where a class has its name, and a singleton class its object. */
enum ruby_naming {
	RUBY_IN_TABLE, /* Among its instance variables, which are a hash table. */
	RUBY_IN_SHAPE, /* Likewise, but they are an array that a shape describes. */
	RUBY_IN_FIELDS,
};

struct ruby_layout {
	__u16 frame_bytes, thread_context;
	__u16 body_lines;         /* The entries. Their count is 16 bytes on, and their index 24. */
	__u16 is_line_tagged;     /* The first line is a Ruby integer. */
	__u16 is_length_in_flags; /* A string that is inside its object then begins a word earlier.
				   */
	__u16 singleton_flag;
	__u16 naming;                   /* enum ruby_naming */
	__u16 class_name, class_object; /* For RUBY_IN_FIELDS. */
	__u16 vm_shapes;                /* For RUBY_IN_SHAPE. */
};

#define RUBY_MAX_HOPS 4

/* The way to the collector's flags: a word is read at `start`, and then at each offset from the
 * word before. `start` is 0 if it is not known. */
struct ruby_collector {
	__u64 start;
	__u16 offsets[RUBY_MAX_HOPS];
	__u32 n_hops;
	__u32 thread_region; /* This is set in a thread that has given up the global lock. */
};

struct ruby_process {
	__u64 symbols; /* The address of the table of symbols. */
	struct ruby_collector collector;
	struct ruby_layout layout;
};
