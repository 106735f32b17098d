/* What HotSpot's examiner finds in libjvm.so. */
#pragma once

#include <stdint.h>

/* The variables that lead to the JVM's tables of its own fields, types and constants, and that
 * give the size of a table's rows and the offset of each column. */
#define HOTSPOT_EXPORTS(X)                              \
	X(FIELDS, "Structs")                            \
	X(FIELD_STRIDE, "StructEntryArrayStride")       \
	X(FIELD_CLASS, "StructEntryTypeNameOffset")     \
	X(FIELD_NAME, "StructEntryFieldNameOffset")     \
	X(FIELD_TYPE, "StructEntryTypeStringOffset")    \
	X(FIELD_IS_STATIC, "StructEntryIsStaticOffset") \
	X(FIELD_OFFSET, "StructEntryOffsetOffset")      \
	X(FIELD_ADDRESS, "StructEntryAddressOffset")    \
	X(TYPES, "Types")                               \
	X(TYPE_STRIDE, "TypeEntryArrayStride")          \
	X(TYPE_NAME, "TypeEntryTypeNameOffset")         \
	X(TYPE_SIZE, "TypeEntrySizeOffset")             \
	X(INTS, "IntConstants")                         \
	X(INT_STRIDE, "IntConstantEntryArrayStride")    \
	X(INT_NAME, "IntConstantEntryNameOffset")       \
	X(INT_VALUE, "IntConstantEntryValueOffset")
#define HOTSPOT_EXPORT_PREFIX "gHotSpotVM"

enum hotspot_export {
#define X(name, symbol) HOTSPOT_EXPORT_##name,
	HOTSPOT_EXPORTS(X)
#undef X
	N_HOTSPOT_EXPORTS
};

static inline const char *hotspot_export_name(enum hotspot_export export)
{
#define X(name, symbol) HOTSPOT_EXPORT_PREFIX symbol,
	static const char *const names[] = {HOTSPOT_EXPORTS(X)};
#undef X
	return names[export];
}

/* Variables that are only in .symtab. Without them, stubs have the names of their blobs, and the
 * frozen frames of virtual threads are unread. */
#define HOTSPOT_PRIVATES(X)                                               \
	X(ROUTINES, "_ZN12StubCodeDesc5_listE")                           \
	X(ENTRY_RETURN, "_ZN17ContinuationEntry10_return_pcE")            \
	X(TAIL, "_ZN28jdk_internal_vm_Continuation12_tail_offsetE")       \
	X(PARENT, "_ZN26jdk_internal_vm_StackChunk14_parent_offsetE")     \
	X(CONTINUATION, "_ZN26jdk_internal_vm_StackChunk12_cont_offsetE") \
	X(SP, "_ZN26jdk_internal_vm_StackChunk10_sp_offsetE")             \
	X(BOTTOM, "_ZN26jdk_internal_vm_StackChunk14_bottom_offsetE")     \
	X(SIZE, "_ZN26jdk_internal_vm_StackChunk12_size_offsetE")         \
	X(ARGUMENTS, "_ZN26jdk_internal_vm_StackChunk15_argsize_offsetE") \
	X(STACK, "_ZN23InstanceStackChunkKlass16_offset_of_stackE")

enum hotspot_private {
#define X(name, symbol) HOTSPOT_PRIVATE_##name,
	HOTSPOT_PRIVATES(X)
#undef X
	N_HOTSPOT_PRIVATES
};

/* The anchor is JNI_CreateJavaVM(). */
struct hotspot_facts {
	uint64_t anchor_offset;
	/* Each variable's address less the anchor's, or 0 if the file lacks it. */
	uint64_t exports[N_HOTSPOT_EXPORTS];
	uint64_t privates[N_HOTSPOT_PRIVATES]; /* Likewise. */
};
