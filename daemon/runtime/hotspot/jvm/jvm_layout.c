/* The JVM's fields have been renamed and moved between its versions. Each row here lists the
 * alternatives, and the first that the JVM has is taken, whatever its version says. */
#include "runtime/hotspot/jvm/jvm_layout.h"

#include <string.h>

#define MAX_SEGMENT_SHIFT 16
#define MAX_LOADERS 65536
#define MAX_COUNTERS 1024
#define FIRST_VERSION_WITH_BIAS 20
/* The JVM starts a second Java thread when its interpreter is complete. What is read before that
 * may still change. */
#define STARTED_THREADS 2

/* The names are those of vm_structs_find(). */
static const struct {
	const char *names;
	bool is_optional;
} fields[N_HOTSPOT_FIELDS] = {
	[HOTSPOT_HEAP_BLOCK_SIZE] = {"sizeof HeapBlock"},
	[HOTSPOT_BLOB_NAME] = {"CodeBlob::_name"},
	[HOTSPOT_BLOB_SIZE] = {"CodeBlob::_size"},
	[HOTSPOT_BLOB_HEADER_SIZE] = {"CodeBlob::_header_size"},
	[HOTSPOT_BLOB_FRAME_WORDS] = {"CodeBlob::_frame_size"},
	[HOTSPOT_BLOB_FRAME_COMPLETE] = {"CodeBlob::_frame_complete_offset"},
	[HOTSPOT_NMETHOD_SIZE] = {"sizeof nmethod"},
	[HOTSPOT_NMETHOD_METHOD] = {"nmethod::_method|CompiledMethod::_method"},
	[HOTSPOT_NMETHOD_COMPILE_ID] = {"nmethod::_compile_id"},
	[HOTSPOT_NMETHOD_ORIGINAL_PC] = {"nmethod::_orig_pc_offset"},
	[HOTSPOT_PC_DESC_SIZE] = {"sizeof PcDesc"},
	[HOTSPOT_PC_DESC_PC] = {"PcDesc::_pc_offset"},
	[HOTSPOT_PC_DESC_SCOPE] = {"PcDesc::_scope_decode_offset"},
	[HOTSPOT_METHOD_CONST] = {"Method::_constMethod"},
	[HOTSPOT_CONST_SIZE] = {"sizeof ConstMethod"},
	[HOTSPOT_CONST_WORDS] = {"ConstMethod::_constMethod_size"},
	[HOTSPOT_CONST_POOL] = {"ConstMethod::_constants"},
	[HOTSPOT_CONST_FLAGS] = {"ConstMethod::_flags._flags|ConstMethod::_flags"},
	[HOTSPOT_CONST_CODE_SIZE] = {"ConstMethod::_code_size"},
	[HOTSPOT_CONST_NAME] = {"ConstMethod::_name_index"},
	[HOTSPOT_CONST_SIGNATURE] = {"ConstMethod::_signature_index"},
	[HOTSPOT_POOL_SIZE] = {"sizeof ConstantPool"},
	[HOTSPOT_POOL_HOLDER] = {"ConstantPool::_pool_holder"},
	[HOTSPOT_POOL_LENGTH] = {"ConstantPool::_length"},
	[HOTSPOT_POOL_CACHE] = {"ConstantPool::_cache"},
	[HOTSPOT_POOL_FILE] = {"ConstantPool::_source_file_name_index", .is_optional = true},
	[HOTSPOT_CACHE_ENTRIES] = {"ConstantPoolCache::_resolved_method_entries",
				   .is_optional = true},
	[HOTSPOT_ENTRIES_FIRST] = {"Array<ResolvedMethodEntry>::_data|sizeof ConstantPoolCache"},
	[HOTSPOT_ENTRIES_STRIDE] = {"sizeof ResolvedMethodEntry|sizeof ConstantPoolCacheEntry"},
	[HOTSPOT_ENTRIES_INDEX] =
		{"ResolvedMethodEntry::_cpool_index|ConstantPoolCacheEntry::_indices"},
	[HOTSPOT_CLASS_FILE] = {"InstanceKlass::_source_file_name_index", .is_optional = true},
	[HOTSPOT_CLASS_POOL] = {"InstanceKlass::_constants"},
	[HOTSPOT_CLASS_NAME] = {"Klass::_name"},
	[HOTSPOT_CLASS_LOADER] = {"Klass::_class_loader_data|InstanceKlass::_class_loader_data"},
	[HOTSPOT_SYMBOL_LENGTH] = {"Symbol::_length"},
	[HOTSPOT_SYMBOL_BODY] = {"Symbol::_body"},
	[HOTSPOT_THREAD_ANCHOR] = {"JavaThread::_anchor"},
	[HOTSPOT_THREAD_VFRAMES] = {"JavaThread::_vframe_array_head"},
	[HOTSPOT_ANCHOR_SP] = {"JavaFrameAnchor::_last_Java_sp"},
	[HOTSPOT_ANCHOR_PC] = {"JavaFrameAnchor::_last_Java_pc"},
	[HOTSPOT_ANCHOR_FP] = {"JavaFrameAnchor::_last_Java_fp"},
	[HOTSPOT_WRAPPER_ANCHOR] = {"JavaCallWrapper::_anchor"},
};

/* The fields of a struct hotspot_sum. A row fits if the JVM has them all, with those widths. */
static const struct sum_row {
	enum hotspot_part part;
	const char *pointer, *number, *short_number;
} sums[] = {
	{HOTSPOT_CODE, NULL, "CodeBlob::_code_offset"},
	{HOTSPOT_CODE, "CodeBlob::_code_begin"},
	{HOTSPOT_VERIFIED_ENTRY, NULL, "CodeBlob::_code_offset", "nmethod::_verified_entry_offset"},
	{HOTSPOT_VERIFIED_ENTRY, "nmethod::_verified_entry_point"},
	{HOTSPOT_DEOPT_HANDLER, NULL, "nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset"},
	{HOTSPOT_DEOPT_HANDLER, "CompiledMethod::_deopt_handler_begin"},
	{HOTSPOT_DEOPT_MH_HANDLER, NULL,
	 "nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset"},
	{HOTSPOT_DEOPT_MH_HANDLER, "CompiledMethod::_deopt_mh_handler_begin"},
	{HOTSPOT_PC_DESCS, "nmethod::_immutable_data", "nmethod::_scopes_pcs_offset"},
	{HOTSPOT_PC_DESCS, NULL, "nmethod::_scopes_pcs_offset"},
	{HOTSPOT_PC_DESCS_END, "nmethod::_immutable_data", "nmethod::_scopes_data_offset"},
	{HOTSPOT_PC_DESCS_END, NULL, "nmethod::_dependencies_offset"},
	{HOTSPOT_SCOPES, "nmethod::_immutable_data", "nmethod::_scopes_data_offset"},
	{HOTSPOT_SCOPES, "CompiledMethod::_scopes_data_begin"},
	{HOTSPOT_SCOPES, NULL, "nmethod::_scopes_data_offset"},
	{HOTSPOT_METADATA, "CodeBlob::_mutable_data", "CodeBlob::_relocation_size"},
	{HOTSPOT_METADATA, NULL, "CodeBlob::_data_offset", "nmethod::_metadata_offset"},
	{HOTSPOT_METADATA, NULL, "nmethod::_metadata_offset"},
};

struct search {
	const struct vm_structs *v;
	struct jvm_memory *memory;
	const char *missing; /* The names of the first thing that the JVM lacks, or NULL. */
};

static void miss(struct search *s, const char *names)
{
	s->missing = s->missing ?: names;
}

static uint64_t need(struct search *s, const char *names)
{
	const struct vm_entry *entry = vm_structs_find(s->v, names);
	if (!entry)
		miss(s, names);
	return entry ? entry->value : 0;
}

/* Reads a field that is needed. For a static field, `object` is 0. */
static uint64_t read_field(struct search *s, uint64_t object, const char *names, size_t size)
{
	return jvm_memory_uint(s->memory, object + need(s, names), size);
}

/* Reads a static field or a flag, or returns 0 if the JVM lacks it. */
static uint64_t read_optional(struct search *s, const char *names, size_t size)
{
	const struct vm_entry *entry = vm_structs_find(s->v, names);
	return entry ? jvm_memory_uint(s->memory, entry->value, size) : 0;
}

static void find_fields(struct search *s, struct hotspot_process *p)
{
	for (enum hotspot_field f = 0; f < N_HOTSPOT_FIELDS; f++) {
		const struct vm_entry *entry = vm_structs_find(s->v, fields[f].names);
		p->fields[f] = entry ? MIN(entry->value, HOTSPOT_ABSENT) : HOTSPOT_ABSENT;
		if (p->fields[f] == HOTSPOT_ABSENT && !fields[f].is_optional)
			miss(s, fields[f].names);
	}
	if (p->fields[HOTSPOT_POOL_FILE] == HOTSPOT_ABSENT &&
	    p->fields[HOTSPOT_CLASS_FILE] == HOTSPOT_ABSENT)
		miss(s, fields[HOTSPOT_POOL_FILE].names);
	if (!p->fields[HOTSPOT_PC_DESC_SIZE]) /* The walker divides by it. */
		miss(s, fields[HOTSPOT_PC_DESC_SIZE].names);
	const struct vm_entry *complete =
		vm_structs_find(s->v, fields[HOTSPOT_BLOB_FRAME_COMPLETE].names);
	p->frame_complete_bytes = complete ? complete->width : 0;
}

/* Returns NULL if the JVM has the field or none is asked for, and otherwise its names. */
static const char *find_term(struct search *s, const char *names, uint8_t width, __u16 *ret)
{
	const struct vm_entry *entry = names ? vm_structs_find(s->v, names) : NULL;
	bool fits = entry && entry->width == width && entry->value < HOTSPOT_ABSENT;
	*ret = fits ? entry->value : 0;
	return fits ? NULL : names;
}

static void find_part(struct search *s, enum hotspot_part part, struct hotspot_sum *ret)
{
	const char *first_missing = NULL;
	for (const struct sum_row *row = sums; row < sums + G_N_ELEMENTS(sums); row++) {
		if (row->part != part)
			continue;
		const char *missing = find_term(s, row->pointer, 8, &ret->pointer);
		missing = missing ?: find_term(s, row->number, 4, &ret->number);
		missing = missing ?: find_term(s, row->short_number, 2, &ret->short_number);
		if (!missing)
			return;
		first_missing = first_missing ?: missing;
	}
	miss(s, first_missing);
}

static void read_heap(struct search *s, uint64_t heap, struct hotspot_process *p, size_t index)
{
	uint64_t memory = heap + need(s, "CodeHeap::_memory");
	uint64_t map = heap + need(s, "CodeHeap::_segmap");
	p->heaps[index] = (struct hotspot_heap){
		read_field(s, memory, "VirtualSpace::_low_boundary", 8),
		read_field(s, memory, "VirtualSpace::_high_boundary", 8),
		read_field(s, map, "VirtualSpace::_low_boundary", 8),
	};
	uint64_t shift = read_field(s, heap, "CodeHeap::_log2_segment_size", 4);
	p->segment_shift = MIN(shift, MAX_SEGMENT_SHIFT);
}

static void read_heaps(struct search *s, struct hotspot_process *p)
{
	if (vm_structs_find(s->v, "CodeCache::_heap")) {
		read_heap(s, read_field(s, 0, "CodeCache::_heap", 8), p, 0);
		return;
	}
	uint64_t list = read_field(s, 0, "CodeCache::_heaps", 8);
	uint64_t n = read_field(s, list, "GrowableArrayBase::_len|GenericGrowableArray::_len", 4);
	uint64_t heaps = read_field(s, list, "GrowableArray<int>::_data", 8);
	for (size_t i = 0; i < MIN(n, HOTSPOT_MAX_HEAPS); i++)
		read_heap(s, jvm_memory_word(s->memory, heaps + 8 * i), p, i);
}

static void read_interpreter(struct search *s, struct hotspot_process *p)
{
	uint64_t queue = read_field(s, 0, "AbstractInterpreter::_code", 8);
	p->interpreter_start = read_field(s, queue, "StubQueue::_stub_buffer", 8);
	p->interpreter_end =
		p->interpreter_start + read_field(s, queue, "StubQueue::_buffer_limit", 4);
}

/* Finds what tells the walker that a method cannot have been freed. Shenandoah and CMS may unload
 * classes without counting a collection first. */
static void read_lifetimes(struct search *s, struct hotspot_process *p)
{
	const struct vm_entry *count = vm_structs_find(s->v, "CollectedHeap::_total_collections");
	uint64_t heap = read_optional(s, "Universe::_collectedHeap", 8);
	if (count && heap && !read_optional(s, "-XX:UseShenandoahGC", 1) &&
	    !read_optional(s, "-XX:UseConcMarkSweepGC", 1))
		p->n_collections = heap + count->value;
	p->archive_start = read_optional(s, "MetaspaceObj::_shared_metaspace_base", 8);
	p->archive_end = read_optional(s, "MetaspaceObj::_shared_metaspace_top", 8);
	if (!p->archive_start || p->archive_end < p->archive_start)
		p->archive_start = p->archive_end = 0;
}

/* The JDK's own loaders are the oldest, at the end of the list. Java 8 does not say which entries
 * stand for an anonymous class, but the oldest of those have no loader. It also has no entry for a
 * loader that has loaded nothing, so its third may be the program's. */
static void find_own_loaders(struct search *s, struct hotspot_process *p)
{
	const struct vm_entry *next = vm_structs_find(s->v, "ClassLoaderData::_next"),
			      *object = vm_structs_find(s->v, "ClassLoaderData::_class_loader"),
			      *is_hidden = vm_structs_find(
				      s->v, "ClassLoaderData::_has_class_mirror_holder|"
					    "ClassLoaderData::_is_anonymous");
	uint64_t at = next && object ? read_optional(s, "ClassLoaderDataGraph::_head", 8) : 0;
	uint64_t last[HOTSPOT_OWN_LOADERS] = {0};
	for (size_t i = 0; at && i < MAX_LOADERS; i++) {
		uint64_t older = jvm_memory_word(s->memory, at + next->value);
		if (!older || (is_hidden ? !jvm_memory_uint(s->memory, at + is_hidden->value, 1)
					 : jvm_memory_word(s->memory, at + object->value) != 0)) {
			memmove(last + 1, last, sizeof(last) - sizeof(*last));
			last[0] = at;
		}
		at = older;
	}
	if (!at && !s->memory->has_failed)
		memcpy(p->own_loaders, last, sizeof(last) - (is_hidden ? 0 : sizeof(*last)));
}

/* Returns the address of one of the counters that the JVM keeps for jstat, or 0. */
static uint64_t find_counter(struct search *s, const char *name)
{
	uint64_t at = read_optional(s, "PerfMemory::_prologue", 8);
	if (!at)
		return 0;
	uint64_t n = read_field(s, at, "PerfDataPrologue::num_entries", 4);
	at += read_field(s, at, "PerfDataPrologue::entry_offset", 4);
	for (size_t i = 0; i < MIN(n, MAX_COUNTERS) && !s->missing; i++) {
		char text[JVM_MAX_STRING_BYTES];
		jvm_memory_string(s->memory,
				  at + read_field(s, at, "PerfDataEntry::name_offset", 4), text);
		if (g_str_equal(text, name))
			return at + read_field(s, at, "PerfDataEntry::data_offset", 4);
		at += read_field(s, at, "PerfDataEntry::entry_length", 4);
	}
	return 0;
}

/* Before Java 9, HotSpot had one code heap, and version numbers of its own: 25 in Java 8. */
static uint32_t read_version(struct search *s)
{
	uint32_t major = read_field(s, 0, "Abstract_VM_Version::_vm_major_version", 4);
	if (vm_structs_find(s->v, "CodeCache::_heap") && major)
		return major >= 25 ? 8 : major >= 21 ? 7 : 6;
	return major;
}

static void explain(const struct search *s, uint32_t version, struct jvm_layout *ret)
{
	g_autofree char *name = version ? g_strdup_printf("Java %u", version) : g_strdup("A JVM");
	if (version && (version < JVM_OLDEST_VERSION || version > JVM_NEWEST_VERSION))
		g_snprintf(ret->why, sizeof(ret->why),
			   "%s has native stacks only: profd reads Java %d to %d.", name,
			   JVM_OLDEST_VERSION, JVM_NEWEST_VERSION);
	else if (s->missing)
		g_snprintf(ret->why, sizeof(ret->why),
			   "%s has native stacks only: its vmStructs tables lack %.*s.", name,
			   (int)strcspn(s->missing, "|"), s->missing);
}

bool jvm_layout_is_early(struct jvm_memory *m, uint64_t thread_count)
{
	uint32_t n;
	return thread_count && jvm_memory_read(m, thread_count, &n, sizeof(n)) &&
	       n < STARTED_THREADS;
}

void jvm_layout_find(const struct vm_structs *v, struct jvm_memory *m, struct jvm_layout *ret)
{
	*ret = (struct jvm_layout){.state = JVM_UNREADY};
	struct hotspot_process *p = &ret->process;
	struct search s = {v, m};
	ret->thread_count = need(&s, "Threads::_number_of_threads");
	bool has_started = jvm_memory_uint(m, ret->thread_count, 4) >= STARTED_THREADS;
	jvm_memory_forget(m);
	m->has_failed = false;
	uint32_t version = read_version(&s);
	p->version = version;
	p->number_bias = version >= FIRST_VERSION_WITH_BIAS;
	find_fields(&s, p);
	for (enum hotspot_part part = 0; part < N_HOTSPOT_PARTS; part++)
		find_part(&s, part, &p->parts[part]);
	read_heaps(&s, p);
	read_interpreter(&s, p);
	read_lifetimes(&s, p);

	explain(&s, version, ret);
	if (has_started && *ret->why)
		ret->state = JVM_UNSUPPORTED;
	else if (has_started && !m->has_failed)
		ret->state = JVM_READY;
	if (ret->state != JVM_READY)
		return;
	/* The walker can do without these. */
	p->n_unloaded = find_counter(&s, "java.cls.unloadedClasses");
	m->has_failed = false;
	find_own_loaders(&s, p);
}
