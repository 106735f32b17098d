/* Reads the fields of a JVM's objects, at the offsets that the daemon has found. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_records.h"
#include "bpf/runtime/stepper.h"

#define hotspot_process(s) walker_description(s, struct hotspot_process)

/* Reads a field of an object as that type. Yields 0 if it cannot be read. */
#define hotspot_field(type, p, object, field)                                        \
	({                                                                           \
		type value_;                                                         \
		bpf_probe_read_user(&value_, sizeof(value_),                         \
				    (void *)(__u64)((object) + (p)->fields[field])); \
		value_;                                                              \
	})

/* `part` is a constant. */
SHARED_INLINE __u64 hotspot_find_part(const struct hotspot_process *p, __u64 blob,
				      enum hotspot_part part)
{
	const struct hotspot_sum *sum = &p->parts[part];
	__u64 address = sum->pointer ? runtime_read(blob + sum->pointer) : blob;
	if (sum->number)
		address += (__s32)runtime_read(blob + sum->number);
	if (sum->short_number)
		address += (__u16)runtime_read(blob + sum->short_number);
	return address;
}

/* Returns the offset in the blob's code from which its frame is complete, or -1 if it never is. */
SHARED_INLINE __s32 hotspot_frame_complete(const struct hotspot_process *p, __u64 blob)
{
	__s32 offset = hotspot_field(__s32, p, blob, HOTSPOT_BLOB_FRAME_COMPLETE);
	return p->frame_complete_bytes == 2 ? (__s16)offset : offset;
}
