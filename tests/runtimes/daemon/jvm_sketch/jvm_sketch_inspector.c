/* Reads HotSpot's tables of its own fields from the live process, since it fills in some of them as
 * it starts. */
#include <glib.h>

#include "runtime/runtime.h"
#include "tests/runtimes/daemon/jvm_sketch/jvm_sketch.h"
#include "track/files/foreign.h"
#include "track/process.h"

#define MAX_ROWS 4096

struct reading {
	uint64_t structs, types; /* The addresses of the pointers to the tables. */
	const struct inspected *process;
	GHashTable *values; /* By "Class::field", an offset or a static's address; by "Class", its
			       size. */
	struct jvm_process found;
	bool has_failed;
};

static const char *const field_names[N_JVM_FIELDS] = {
	[JVM_HEAP_BLOCK_SIZE] = "HeapBlock",
	[JVM_POOL_SIZE] = "ConstantPool",
	[JVM_BLOB_NAME] = "CodeBlob::_name",
	[JVM_BLOB_CODE] = "CodeBlob::_code_begin",
	[JVM_BLOB_FRAME_WORDS] = "CodeBlob::_frame_size",
	[JVM_BLOB_FRAME_COMPLETE] = "CodeBlob::_frame_complete_offset",
	[JVM_BLOB_METHOD] = "CompiledMethod::_method",
	[JVM_METHOD_CONST] = "Method::_constMethod",
	[JVM_CONST_POOL] = "ConstMethod::_constants",
	[JVM_CONST_NAME_INDEX] = "ConstMethod::_name_index",
	[JVM_POOL_HOLDER] = "ConstantPool::_pool_holder",
	[JVM_CLASS_NAME] = "Klass::_name",
	[JVM_SYMBOL_LENGTH] = "Symbol::_length",
	[JVM_SYMBOL_BODY] = "Symbol::_body",
};

static void read_bytes(struct reading *r, uint64_t address, void *to, size_t size)
{
	memset(to, 0, size);
	r->has_failed |=
		foreign_read_memory(r->process->pid, r->process->tid, to, size, address) <= 0;
}

static uint64_t read_word(struct reading *r, uint64_t address)
{
	uint64_t word;
	read_bytes(r, address, &word, sizeof(word));
	return word;
}

static char *read_name(struct reading *r, uint64_t address)
{
	char name[64];
	read_bytes(r, address, name, sizeof(name));
	return g_strndup(name, sizeof(name));
}

static void read_tables(struct reading *r)
{
	struct {
		uint64_t class_name, name, type, is_static, offset, address;
	} field;
	struct {
		uint64_t name, parent, flags[2], size;
	} type;
	uint64_t fields = read_word(r, r->structs), types = read_word(r, r->types);
	for (int i = 0; i < MAX_ROWS && !r->has_failed; i++) {
		read_bytes(r, fields + i * sizeof(field), &field, sizeof(field));
		if (!field.class_name)
			break;
		g_autofree char *class_name = read_name(r, field.class_name);
		g_autofree char *name = read_name(r, field.name);
		g_hash_table_insert(
			r->values, g_strconcat(class_name, "::", name, NULL),
			GSIZE_TO_POINTER((uint32_t)field.is_static ? field.address : field.offset));
	}
	for (int i = 0; i < MAX_ROWS && !r->has_failed; i++) {
		read_bytes(r, types + i * sizeof(type), &type, sizeof(type));
		if (!type.name)
			break;
		g_hash_table_insert(r->values, read_name(r, type.name),
				    GSIZE_TO_POINTER(type.size));
	}
}

static uint64_t value_of(struct reading *r, const char *name)
{
	gpointer value = NULL;
	r->has_failed |= !g_hash_table_lookup_extended(r->values, name, NULL, &value);
	return GPOINTER_TO_SIZE(value);
}

/* For a static field, `object` is 0. */
static uint64_t read_field(struct reading *r, uint64_t object, const char *name)
{
	return read_word(r, object + value_of(r, name));
}

static struct jvm_heap read_heap(struct reading *r, uint64_t heap)
{
	uint64_t memory = heap + value_of(r, "CodeHeap::_memory");
	return (struct jvm_heap){
		read_field(r, memory, "VirtualSpace::_low_boundary"),
		read_field(r, memory, "VirtualSpace::_high_boundary"),
		read_field(r, heap + value_of(r, "CodeHeap::_segmap"),
			   "VirtualSpace::_low_boundary"),
		(uint32_t)read_field(r, heap, "CodeHeap::_log2_segment_size"),
	};
}

static void run(void *reading, const struct inspected *process)
{
	struct reading *r = reading;
	struct jvm_process *p = &r->found;
	r->process = process;
	r->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	read_tables(r);
	for (int i = 0; i < N_JVM_FIELDS; i++)
		p->fields[i] = value_of(r, field_names[i]);

	uint64_t heaps = read_field(r, 0, "CodeCache::_heaps");
	uint32_t n_heaps = read_field(r, heaps, "GrowableArrayBase::_len");
	for (size_t i = 0; i < MIN(n_heaps, JVM_MAX_HEAPS); i++)
		p->heaps[i] = read_heap(
			r, read_word(r, read_field(r, heaps, "GrowableArray<int>::_data") + 8 * i));
	uint64_t interpreter = read_field(r, 0, "AbstractInterpreter::_code");
	p->interpreter_start = read_field(r, interpreter, "StubQueue::_stub_buffer");
	p->interpreter_end = p->interpreter_start +
			     (uint32_t)read_field(r, interpreter, "StubQueue::_buffer_limit");
	g_hash_table_unref(r->values);
}

static void *begin(void *shared, struct process *p, const struct space *space)
{
	const struct runtime_process *jvm = process_find_runtime(p, &jvm_sketch_runtime);
	if (!jvm || !jvm->file || jvm->own)
		return NULL;
	const struct jvm_facts *facts = (const struct jvm_facts *)jvm->file->own;
	struct reading r = {jvm->anchor + facts->structs, jvm->anchor + facts->types};
	return g_memdup2(&r, sizeof(r));
}

/* After a failure the JVM may still be starting, so a later inspection tries again. */
static void finish(void *reading, struct process *p, uint64_t started_ns, bool had_trouble)
{
	g_autofree struct reading *r = reading;
	if (!r->has_failed)
		process_find_runtime(p, &jvm_sketch_runtime)->own =
			g_memdup2(&r->found, sizeof(r->found));
}

const struct runtime_inspector jvm_sketch_inspector = {
	.begin = begin, .run = run, .finish = finish};
