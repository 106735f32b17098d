/* A sketch of a walker for HotSpot 11 to 21, which keeps the interface for runtimes whose frames
 * lie on the native stack in use. It steps through interpreted and compiled methods and names them.
 * It gives up in a prologue, may go astray in an epilogue or a stub, and knows neither lines nor
 * inlining. */

#include "bpf/runtime/stepper_program.h"
#include "tests/runtimes/bpf/jvm_sketch/jvm_sketch_records.h"
#include "tests/runtimes/bpf/jvm_sketch/jvm_sketch_x86_64.h"

#define MAX_SEGMENT_HOPS 16
#define FREE_SEGMENT 255
#define NAME_NMETHOD 0x00646f6874656d6eULL /* "nmethod" */
#define NAME_NATIVE 0x6e2065766974616eULL  /* "native n" */

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct jvm_method_record);
} jvm_record SEC(".maps");

/* Each byte of a heap's map says how far back the block of its segment starts, in one hop or more.
 */
__noinline __u64 jvm_find_blob(const struct jvm_heap *heap, __u64 pc)
{
	if (!heap)
		return 0;
	__u64 segment = (pc - heap->low) >> heap->segment_shift;
	for (int i = 0; i < MAX_SEGMENT_HOPS; i++) {
		__u8 back = runtime_read(heap->segment_map + segment);
		if (back == 0)
			return heap->low + (segment << heap->segment_shift);
		if (back == FREE_SEGMENT)
			break;
		segment -= back;
	}
	return 0;
}

SHARED_INLINE void jvm_read_symbol(const struct jvm_process *p, __u64 symbol,
				   struct jvm_symbol *ret)
{
	ret->length = runtime_read(symbol + p->fields[JVM_SYMBOL_LENGTH]);
	if (bpf_probe_read_user(ret->text, bounded_to(ret->length, sizeof(ret->text)),
				(void *)(symbol + p->fields[JVM_SYMBOL_BODY])) < 0)
		ret->length = 0;
}

/* Returns the method's id, and describes it to the daemon if that is new. */
__noinline __u64 jvm_identify(const struct runtime_entry *process, __u64 salt, __u64 method)
{
	__u32 zero = 0;
	struct jvm_method_record *r = bpf_map_lookup_elem(&jvm_record, &zero);
	__u64 id = runtime_id(salt, hash_word(salt, method));
	if (!process || !r || runtime_was_sent(id))
		return id;
	const struct jvm_process *p = (const void *)process->description;
	__u64 constant = runtime_read(method + p->fields[JVM_METHOD_CONST]);
	__u64 pool = runtime_read(constant + p->fields[JVM_CONST_POOL]);
	__u16 index = runtime_read(constant + p->fields[JVM_CONST_NAME_INDEX]);
	__u64 holder = runtime_read(pool + p->fields[JVM_POOL_HOLDER]);
	r->head = (struct runtime_code_record){RECORD_RUNTIME_CODE, process->runtime, id};
	jvm_read_symbol(p, runtime_read(holder + p->fields[JVM_CLASS_NAME]), &r->class_name);
	jvm_read_symbol(p, runtime_read(pool + p->fields[JVM_POOL_SIZE] + 8ULL * index) & ~1ULL,
			&r->name);
	if (bpf_ringbuf_output(&ring, r, sizeof(*r), BPF_RB_NO_WAKEUP) == 0)
		runtime_mark_sent(id);
	return id;
}

SHARED_INLINE enum unwind_result jvm_step_blob(const struct jvm_process *p, __u64 blob,
					       struct unwind_state *state,
					       struct unwind_memory *stack, __u64 *ret_method)
{
	__u64 name = runtime_read(runtime_read(blob + p->fields[JVM_BLOB_NAME]));
	__s32 n_words = (__s32)runtime_read(blob + p->fields[JVM_BLOB_FRAME_WORDS]);
	if (name == NAME_NMETHOD || name == NAME_NATIVE) {
		*ret_method = runtime_read(blob + p->fields[JVM_BLOB_METHOD]);
		if (state->pc <
		    runtime_read(blob + p->fields[JVM_BLOB_CODE]) +
			    (__s32)runtime_read(blob + p->fields[JVM_BLOB_FRAME_COMPLETE]))
			return STEP_NO_RULE;
	}
	return n_words > 0 ? jvm_step_compiled(state, stack, n_words)
			   : unwind_frame_pointer(state, stack);
}

SHARED_INLINE enum unwind_result stepper_step(struct scratch *s)
{
	const struct runtime_entry *process = &s->runtime;
	struct unwind_state *state = stepper_state(s);
	struct unwind_memory *stack = (struct unwind_memory *)s;
	const struct jvm_process *p = (const void *)process->description;
	__u64 pc = state->pc, method = 0, block = 0;
	for (int i = 0; i < JVM_MAX_HEAPS; i++)
		if (pc >= p->heaps[i].low && pc < p->heaps[i].high)
			block = jvm_find_blob(&p->heaps[i], pc);
	if (!block)
		return STEP_DECLINED;
	enum unwind_result result =
		pc >= p->interpreter_start && pc < p->interpreter_end
			? jvm_step_interpreted(state, stack, &method)
			: jvm_step_blob(p, block + p->fields[JVM_HEAP_BLOCK_SIZE], state, stack,
					&method);
	if (method)
		stepper_add(s, jvm_identify(process, stepper_salt(s), method), 0);
	else
		stepper_add_address(s, pc);
	return result;
}
