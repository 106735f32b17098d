/* What the descriptions of functions and of code share: their workspace, and the sending of a
 * record. */
#pragma once

#include "bpf/runtime/stepper.h"
#include "bpf/runtime/v8/v8_code_records.h"
#include "bpf/runtime/v8/v8_records.h"
#include "bpf/runtime/v8/v8_strings.h"

#define V8_CHUNK_BYTES 8192
/* Once the records for one stack have taken this much, the rest wait for the next sample. */
#define V8_MAX_BYTES_A_STACK (192 << 10)
/* What an attempt to describe something counts for, besides its record. */
#define V8_BYTES_AN_ATTEMPT 256

struct v8_code_work {
	/* The first words of a SharedFunctionInfo, of a Code, and of its deoptimization data. */
	__u64 shared[16], code[8], data[16];
	__u64 function_ids[V8_MAX_FUNCTIONS];
	struct v8_code_record record;
	struct v8_span {
		__u64 address, size;
	} spans[V8_N_PARTS];
	__u64 names[2]; /* A function's own name, and the one that is inferred. */
	__u64 n_functions, n_written;
	struct v8_text name;
	__u8 chunk[V8_CHUNK_BYTES];
};

STEPPER_WORKSPACE(struct v8_code_work, v8_code_work, 1)

#define v8_code_layout(s) (&walker_description(s, struct v8_process)->code)
#define v8_code_memory(s) (&stepper_memory(s, struct v8_walk)->code)

/* The table of sent ids has one place for each. Two that share it and are in the same stack would
 * be sent again for every sample, so an id is also kept in a second place. */
SHARED_INLINE __u64 v8_twin_of(__u64 id)
{
	return id << 32 | id >> 32;
}

SHARED_INLINE bool v8_was_sent(__u64 id)
{
	if (runtime_was_sent(id))
		return true;
	if (!runtime_was_sent(v8_twin_of(id)))
		return false;
	runtime_mark_sent(id);
	return true;
}

/* Starts a hash for an id. Each worker thread has an isolate, which numbers things by itself. */
SHARED_INLINE __u64 v8_seed(struct scratch *s, __u32 kind)
{
	return hash_word(hash_word(stepper_salt(s), stepper_thread_id(s)), kind);
}

SHARED_INLINE bool v8_may_describe(struct scratch *s)
{
	return (v8_code_memory(s)->n_bytes_sent += V8_BYTES_AN_ATTEMPT) < V8_MAX_BYTES_A_STACK;
}

SHARED_INLINE void v8_begin_record(struct scratch *s, struct v8_code_work *w, __u32 kind, __u64 id)
{
	__builtin_memset(&w->record, 0, sizeof(w->record));
	w->record.head.type = RECORD_RUNTIME_CODE;
	w->record.head.runtime = stepper_runtime(s);
	w->record.head.id = id;
	w->record.kind = kind;
	w->record.version = v8_code_layout(s)->version;
	__builtin_memset(w->spans, 0, sizeof(w->spans));
}

SHARED_INLINE void v8_set_part(struct v8_code_work *w, __u32 part, __u64 address, __u64 size)
{
	size = bounded_to(size, V8_MAX_PART_BYTES);
	bounded_at(w->spans, part).address = address;
	bounded_at(w->spans, part).size = size;
	bounded_at(w->record.sizes, part) = size;
}

/* Makes a ByteArray a part of the record. Where a table is absent, V8 has some other object. */
__noinline int v8_set_bytes(struct scratch *s, __u32 part, __u64 array)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return 0;
	int type = v8_instance_type(array);
	if (type && (type == v8_code_layout(s)->type_bytes ||
		     type == v8_code_layout(s)->type_trusted_bytes))
		v8_set_part(w, part, array - 1 + V8_ARRAY_DATA,
			    v8_field(array, V8_ARRAY_LENGTH) >> 32);
	return 0;
}

/* Reads the next piece of the record's parts into w->chunk. Returns its size, 0 at the end, or -1
 * if it cannot be read. */
__noinline int v8_read_chunk(struct v8_code_work *w)
{
	for (int i = V8_PART_POSITIONS; w && i < V8_N_PARTS; i++) {
		struct v8_span *span = &w->spans[i];
		__u64 size = bounded_to(span->size, sizeof(w->chunk));
		if (!size)
			continue;
		if (bpf_probe_read_user(w->chunk, size, (void *)span->address) < 0)
			return -1;
		span->address += size;
		span->size -= size;
		return (int)size;
	}
	return 0;
}

#ifdef __bpf__
#define V8_WAKE_GAP_NS 20000000
STEPPER_CACHE(__u64, v8_next_wake_ns, 1)

/* A new script wakes the daemon, which has to read it before the process exits. */
SHARED_INLINE __u64 v8_wake_flags(const struct v8_code_work *w)
{
	__u64 *next_ns = v8_next_wake_ns(0), now_ns = bpf_ktime_get_ns();
	if (w->record.kind != V8_RECORD_SCRIPT || !next_ns || now_ns < *next_ns)
		return BPF_RB_NO_WAKEUP;
	*next_ns = now_ns + V8_WAKE_GAP_NS;
	return BPF_RB_FORCE_WAKEUP;
}
#else
#define v8_wake_flags(w) BPF_RB_NO_WAKEUP
#endif

/* Sends w->record with its parts. Returns whether it could. */
__noinline int v8_send_record(struct scratch *s)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return false;
	__u32 total = sizeof(w->record);
	for (int i = 0; i < V8_N_PARTS; i++)
		total += w->record.sizes[i];
	struct bpf_dynptr out;
	if (bpf_ringbuf_reserve_dynptr(&ring, total, 0, &out) < 0) {
		bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
		return false;
	}
	v8_code_memory(s)->n_bytes_sent += total;
	bpf_dynptr_write(&out, 0, &w->record, sizeof(w->record), 0);
	__u32 at = sizeof(w->record);
	bpf_dynptr_write(&out, at, w->name.bytes,
			 bounded_to(w->record.sizes[V8_PART_NAME], V8_MAX_TEXT_BYTES), 0);
	at += w->record.sizes[V8_PART_NAME];
	bpf_dynptr_write(&out, at, w->function_ids,
			 bounded_to(w->record.sizes[V8_PART_FUNCTIONS], sizeof(w->function_ids)),
			 0);
	w->n_written = at + w->record.sizes[V8_PART_FUNCTIONS];
	for (int i = 0; i < V8_N_PARTS * (V8_MAX_PART_BYTES / V8_CHUNK_BYTES); i++) {
		int size = v8_read_chunk(w);
		if (size <= 0)
			break;
		bpf_dynptr_write(&out, w->n_written, w->chunk, bounded_to(size, sizeof(w->chunk)),
				 0);
		w->n_written += size;
	}
	if (w->n_written != total) {
		bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
		return false;
	}
	bpf_ringbuf_submit_dynptr(&out, v8_wake_flags(w));
	runtime_mark_sent(w->record.head.id);
	runtime_mark_sent(v8_twin_of(w->record.head.id));
	return true;
}
