/* What the files of the HotSpot sketch share. */
#pragma once

#include "tests/runtimes/bpf/jvm_sketch/jvm_sketch_records.h"

/* The anchor is JNI_CreateJavaVM(). The other two are addresses, less that of the anchor. */
struct jvm_facts {
	__u64 anchor_offset, structs, types;
};

extern const struct runtime jvm_sketch_runtime;
extern const struct runtime_inspector jvm_sketch_inspector;
