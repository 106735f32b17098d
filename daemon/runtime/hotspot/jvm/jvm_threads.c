#include "runtime/hotspot/jvm/jvm_threads.h"

#include "runtime/hotspot/jvm/jvm_numbers.h"

#define MAX_FIELD_TABLE_BYTES 4096
#define FIRST_VERSION_WITH_HANDLES 16
#define FIRST_VERSION_WITH_TIGHT_ARRAYS 23
#define FIRST_VERSION_WITH_ONE_ZGC 24
#define HEADER_BYTES 8
#define COMPACT_CLASS_SHIFT 42
/* One of these bits is set in a reference of the generational ZGC, and the address begins just
 * above it. */
#define REMAPPED_BITS 0xf000

/* A field as Java 20 and older describe it. */
struct old_field {
	uint16_t access, name, signature, initial_value, low, high;
};
#define OLD_OFFSET_SHIFT 2
/* In newer versions, each of these flags is followed by one more number. */
#define FLAGS_WITH_NUMBER 0x15

struct search {
	const struct vm_structs *v;
	struct jvm_memory *memory;
	const struct hotspot_process *process;
	bool has_missed;
};

static uint64_t need(struct search *s, const char *names)
{
	const struct vm_entry *entry = vm_structs_find(s->v, names);
	s->has_missed |= !entry;
	return entry ? entry->value : 0;
}

static uint64_t read_field(struct search *s, uint64_t object, const char *names, size_t size)
{
	return jvm_memory_uint(s->memory, object + need(s, names), size);
}

static bool read_flag(struct search *s, const char *name)
{
	const struct vm_entry *entry = vm_structs_find(s->v, name);
	return entry && jvm_memory_uint(s->memory, entry->value, 1);
}

/* Returns whether that entry of the class's constant pool is the Symbol `text`. */
static bool is_named(struct search *s, uint64_t class, uint32_t index, const char *text)
{
	const __u16 *fields = s->process->fields;
	uint64_t pool = jvm_memory_word(s->memory, class + fields[HOTSPOT_CLASS_POOL]);
	uint64_t symbol =
		jvm_memory_word(s->memory, pool + fields[HOTSPOT_POOL_SIZE] + 8ULL * index) & ~1ULL;
	char found[16];
	size_t size = strlen(text);
	return jvm_memory_uint(s->memory, symbol + fields[HOTSPOT_SYMBOL_LENGTH], 2) == size &&
	       jvm_memory_read(s->memory, symbol + fields[HOTSPOT_SYMBOL_BODY], found, size) &&
	       memcmp(found, text, size) == 0;
}

static uint32_t find_old_field(struct search *s, uint64_t class, const char *name)
{
	uint64_t at =
		read_field(s, class, "InstanceKlass::_fields", 8) + need(s, "Array<u2>::_data");
	uint64_t n = read_field(s, class, "InstanceKlass::_java_fields_count", 2);
	struct old_field f;
	for (size_t i = 0; i < MIN(n, MAX_FIELD_TABLE_BYTES / sizeof(f)); i++)
		if (jvm_memory_read(s->memory, at + i * sizeof(f), &f, sizeof(f)) &&
		    is_named(s, class, f.name, name))
			return ((uint32_t)f.high << 16 | f.low) >> OLD_OFFSET_SHIFT;
	return 0;
}

/* Returns the offset of a Java class's own field, or 0 if it has none of that name. */
static uint32_t find_field(struct search *s, uint64_t class, const char *name)
{
	if (!vm_structs_find(s->v, "InstanceKlass::_fieldinfo_stream"))
		return find_old_field(s, class, name);
	uint64_t array = read_field(s, class, "InstanceKlass::_fieldinfo_stream", 8);
	uint8_t bytes[MAX_FIELD_TABLE_BYTES], bias = s->process->number_bias;
	size_t size = read_field(s, array, "Array<int>::_length", 4);
	size = MIN(size, sizeof(bytes));
	jvm_memory_read(s->memory, array + need(s, "Array<u1>::_data"), bytes, size);
	struct cursor c = cursor_make(bytes, size);
	uint32_t n = jvm_take_number(&c, bias);
	jvm_take_number(&c, bias); /* The number of fields that the JVM has added. */
	for (uint32_t i = 0; i < n && !cursor_failed(&c); i++) {
		enum {
			NAME,
			SIGNATURE,
			OFFSET,
			ACCESS,
			FLAGS,
			N_NUMBERS
		};
		uint32_t numbers[N_NUMBERS];
		for (size_t k = 0; k < N_NUMBERS; k++)
			numbers[k] = jvm_take_number(&c, bias);
		for (int k = __builtin_popcount(numbers[FLAGS] & FLAGS_WITH_NUMBER); k > 0; k--)
			jvm_take_number(&c, bias);
		if (!cursor_failed(&c) && is_named(s, class, numbers[NAME], name))
			return numbers[OFFSET];
	}
	return 0;
}

#define KNOWN_CLASS(name)                                                        \
	"vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]|" \
	"SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"
#define NARROW(class, kind, field) \
	class "::" field "|" class "::" kind "." field "|Universe::" kind "." field

static void find_heap_format(struct search *s, struct jvm_thread_layout *l)
{
	uint8_t version = s->process->version;
	l->has_colors = read_flag(s, "-XX:UseZGC") && (version >= FIRST_VERSION_WITH_ONE_ZGC ||
						       read_flag(s, "-XX:ZGenerational"));
	l->is_compact = read_flag(s, "-XX:UseCompactObjectHeaders");
	l->reference_bytes = read_flag(s, "-XX:UseCompressedOops") ? 4 : 8;
	l->class_bytes = read_flag(s, "-XX:UseCompressedClassPointers") ? 4 : 8;
	if (l->reference_bytes == 4) {
		l->reference_base =
			read_field(s, 0, NARROW("CompressedOops", "_narrow_oop", "_base"), 8);
		l->reference_shift =
			read_field(s, 0, NARROW("CompressedOops", "_narrow_oop", "_shift"), 1) % 32;
	}
	if (l->class_bytes == 4) {
		l->class_base = read_field(
			s, 0, NARROW("CompressedKlassPointers", "_narrow_klass", "_base"), 8);
		l->class_shift =
			read_field(s, 0,
				   NARROW("CompressedKlassPointers", "_narrow_klass", "_shift"),
				   1) %
			32;
	}
	l->array_length = HEADER_BYTES + (l->is_compact ? 0 : l->class_bytes);
	l->array_data = l->array_length + 4;
	if (version < FIRST_VERSION_WITH_TIGHT_ARRAYS)
		l->array_data += l->array_data % 8;
}

void jvm_threads_find_layout(const struct vm_structs *v, struct jvm_memory *m,
			     const struct hotspot_process *p, struct jvm_thread_layout *ret)
{
	struct search s = {v, m, p};
	*ret = (struct jvm_thread_layout){
		.is_linked = vm_structs_find(v, "Threads::_thread_list"),
		.has_handle = p->version >= FIRST_VERSION_WITH_HANDLES,
		.list = need(&s, "Threads::_thread_list|ThreadsSMRSupport::_java_thread_list"),
		.os_thread = need(&s, "JavaThread::_osthread|Thread::_osthread"),
		.tid = need(&s, "OSThread::_thread_id"),
		.object = need(&s, "JavaThread::_threadObj"),
	};
	if (ret->is_linked) {
		ret->next = need(&s, "JavaThread::_next");
	} else {
		ret->list_length = need(&s, "ThreadsList::_length");
		ret->list_threads = need(&s, "ThreadsList::_threads");
	}
	find_heap_format(&s, ret);
	ret->string_class = read_field(&s, 0, KNOWN_CLASS("String"), 8);
	ret->name = find_field(&s, read_field(&s, 0, KNOWN_CLASS("Thread"), 8), "name");
	ret->value = find_field(&s, ret->string_class, "value");
	ret->coder = find_field(&s, ret->string_class, "coder");
	ret->is_known = !s.has_missed && ret->name && ret->value && (ret->coder || p->version == 8);
}

static void add_thread(const struct jvm_thread_layout *l, struct jvm_memory *m, uint64_t address,
		       GArray *threads)
{
	uint64_t os_thread = jvm_memory_word(m, address + l->os_thread);
	struct jvm_thread thread = {address, (pid_t)jvm_memory_uint(m, os_thread + l->tid, 4)};
	g_array_append_val(threads, thread);
}

GArray *jvm_threads_list(const struct jvm_thread_layout *l, struct jvm_memory *m)
{
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct jvm_thread));
	uint64_t list = jvm_memory_word(m, l->list);
	if (l->is_linked) {
		for (; list && threads->len < JVM_MAX_THREADS;
		     list = jvm_memory_word(m, list + l->next))
			add_thread(l, m, list, threads);
		return threads;
	}
	uint64_t n = jvm_memory_uint(m, list + l->list_length, 4);
	uint64_t array = jvm_memory_word(m, list + l->list_threads);
	for (uint64_t i = 0; i < MIN(n, JVM_MAX_THREADS); i++)
		add_thread(l, m, jvm_memory_word(m, array + 8 * i), threads);
	return threads;
}

static uint64_t read_wide_reference(const struct jvm_thread_layout *l, struct jvm_memory *m,
				    uint64_t address)
{
	uint64_t word = jvm_memory_word(m, address);
	if (!l->has_colors)
		return word;
	return word & REMAPPED_BITS ? word >> (__builtin_ctzll(word & REMAPPED_BITS) + 1) : 0;
}

static uint64_t read_reference(const struct jvm_thread_layout *l, struct jvm_memory *m,
			       uint64_t object, uint32_t offset)
{
	if (!object)
		return 0;
	if (l->reference_bytes == 8)
		return read_wide_reference(l, m, object + offset);
	uint64_t narrow = jvm_memory_uint(m, object + offset, 4);
	return narrow ? l->reference_base + (narrow << l->reference_shift) : 0;
}

static uint64_t read_class(const struct jvm_thread_layout *l, struct jvm_memory *m, uint64_t object)
{
	uint64_t class = l->is_compact ? jvm_memory_word(m, object) >> COMPACT_CLASS_SHIFT
				       : jvm_memory_uint(m, object + HEADER_BYTES, l->class_bytes);
	return l->class_base + (class << l->class_shift);
}

/* Returns NULL if the text is empty. What is not a character becomes U+FFFD. */
static char *to_utf8(const uint16_t *units, size_t n_units)
{
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < n_units; i++) {
		gunichar c = units[i];
		if (c >> 10 == 0xd800 >> 10 && i + 1 < n_units &&
		    units[i + 1] >> 10 == 0xdc00 >> 10)
			c = 0x10000 + ((c - 0xd800) << 10) + (units[++i] - 0xdc00);
		g_string_append_unichar(text, c && g_unichar_validate(c) ? c : 0xfffd);
	}
	return g_string_free(text, !text->len);
}

char *jvm_threads_name(const struct jvm_thread_layout *l, struct jvm_memory *m, uint64_t thread)
{
	m->has_failed = false;
	uint64_t holder =
		l->has_handle ? jvm_memory_word(m, thread + l->object) : thread + l->object;
	uint64_t string = read_reference(l, m, read_wide_reference(l, m, holder), l->name);
	if (!string || read_class(l, m, string) != l->string_class)
		return NULL;
	uint64_t array = read_reference(l, m, string, l->value);
	bool is_latin1 = l->coder && jvm_memory_uint(m, string + l->coder, 1) == 0;
	size_t n_units = jvm_memory_uint(m, array + l->array_length, 4);
	if (l->coder && !is_latin1)
		n_units /= 2;
	n_units = MIN(n_units, JVM_MAX_THREAD_NAME_UNITS);
	uint16_t units[JVM_MAX_THREAD_NAME_UNITS];
	size_t width = is_latin1 ? 1 : 2;
	for (size_t i = 0; i < n_units; i++)
		units[i] = jvm_memory_uint(m, array + l->array_data + i * width, width);
	return m->has_failed ? NULL : to_utf8(units, n_units);
}
