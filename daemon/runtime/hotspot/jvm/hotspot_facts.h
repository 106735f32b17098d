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

/* The anchor is JNI_CreateJavaVM(). */
struct hotspot_facts {
	uint64_t anchor_offset;
	/* Each variable's address less the anchor's, or 0 if the file lacks it. */
	uint64_t exports[N_HOTSPOT_EXPORTS];
	uint64_t routine_list; /* Likewise. It is not exported, so a stripped file lacks it. */
};
