#include "runtime/hotspot/jvm/vm_structs.h"

#include <string.h>

#define MAX_ROWS 4096

struct vm_structs {
	GHashTable *entries;
};

struct reading {
	struct vm_structs *v;
	struct jvm_memory *memory;
	uint64_t exports[N_HOTSPOT_EXPORTS]; /* Their values. */
};

static void add(struct reading *r, char *name, struct vm_entry entry)
{
	g_hash_table_insert(r->v->entries, name, g_memdup2(&entry, sizeof(entry)));
}

static uint64_t column(struct reading *r, uint64_t row, enum hotspot_export offset, size_t size)
{
	return jvm_memory_uint(r->memory, row + r->exports[offset], size);
}

/* Returns false if the column is null, as the first one is in the row that ends a table. */
static bool text_column(struct reading *r, uint64_t row, enum hotspot_export offset,
			char ret[static JVM_MAX_STRING_BYTES])
{
	uint64_t address = column(r, row, offset, 8);
	*ret = '\0';
	if (address)
		jvm_memory_string(r->memory, address, ret);
	return address;
}

static uint8_t width_of(const char *type)
{
	if (g_str_equal(type, "address"))
		return 8;
	if (g_str_equal(type, "int"))
		return 4;
	return g_str_equal(type, "u2") || g_str_equal(type, "int16_t") ? 2 : 0;
}

static bool read_field(struct reading *r, uint64_t row)
{
	char class_name[JVM_MAX_STRING_BYTES], name[JVM_MAX_STRING_BYTES];
	char type[JVM_MAX_STRING_BYTES];
	if (!text_column(r, row, HOTSPOT_EXPORT_FIELD_CLASS, class_name))
		return false;
	text_column(r, row, HOTSPOT_EXPORT_FIELD_NAME, name);
	text_column(r, row, HOTSPOT_EXPORT_FIELD_TYPE, type);
	enum hotspot_export value = column(r, row, HOTSPOT_EXPORT_FIELD_IS_STATIC, 4)
					    ? HOTSPOT_EXPORT_FIELD_ADDRESS
					    : HOTSPOT_EXPORT_FIELD_OFFSET;
	add(r, g_strconcat(class_name, "::", name, NULL),
	    (struct vm_entry){column(r, row, value, 8), width_of(type)});
	return true;
}

static bool read_type(struct reading *r, uint64_t row)
{
	char name[JVM_MAX_STRING_BYTES];
	if (!text_column(r, row, HOTSPOT_EXPORT_TYPE_NAME, name))
		return false;
	add(r, g_strconcat("sizeof ", name, NULL),
	    (struct vm_entry){column(r, row, HOTSPOT_EXPORT_TYPE_SIZE, 8)});
	return true;
}

static bool read_constant(struct reading *r, uint64_t row)
{
	char name[JVM_MAX_STRING_BYTES];
	if (!text_column(r, row, HOTSPOT_EXPORT_INT_NAME, name))
		return false;
	add(r, g_strconcat("const ", name, NULL),
	    (struct vm_entry){(int32_t)column(r, row, HOTSPOT_EXPORT_INT_VALUE, 4)});
	return true;
}

static void read_table(struct reading *r, enum hotspot_export table, enum hotspot_export stride,
		       bool (*read_row)(struct reading *r, uint64_t row))
{
	for (uint64_t i = 0; i < MAX_ROWS && r->exports[stride]; i++)
		if (!read_row(r, r->exports[table] + i * r->exports[stride]))
			break;
}

static void read_flags(struct reading *r)
{
	const struct vm_entry *table = vm_structs_find(r->v, "JVMFlag::flags|Flag::flags"),
			      *count = vm_structs_find(r->v, "JVMFlag::numFlags|Flag::numFlags"),
			      *size = vm_structs_find(r->v, "sizeof JVMFlag|sizeof Flag"),
			      *name = vm_structs_find(r->v, "JVMFlag::_name|Flag::_name"),
			      *value = vm_structs_find(r->v, "JVMFlag::_addr|Flag::_addr");
	if (!table || !count || !size || !name || !value)
		return;
	uint64_t row = jvm_memory_word(r->memory, table->value);
	uint64_t n_rows = jvm_memory_word(r->memory, count->value);
	for (uint64_t i = 0; i < MIN(n_rows, MAX_ROWS); i++, row += size->value) {
		char text[JVM_MAX_STRING_BYTES];
		uint64_t address = jvm_memory_word(r->memory, row + name->value);
		if (!address)
			break;
		jvm_memory_string(r->memory, address, text);
		if (g_str_has_prefix(text, "Use") || *text == 'Z')
			add(r, g_strconcat("-XX:", text, NULL),
			    (struct vm_entry){jvm_memory_word(r->memory, row + value->value)});
	}
}

struct vm_structs *vm_structs_read(struct jvm_memory *m, const struct hotspot_facts *facts,
				   uint64_t anchor)
{
	struct reading r = {g_new(struct vm_structs, 1), m};
	r.v->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (enum hotspot_export e = 0; e < N_HOTSPOT_EXPORTS; e++)
		r.exports[e] = jvm_memory_word(m, anchor + facts->exports[e]);
	read_table(&r, HOTSPOT_EXPORT_FIELDS, HOTSPOT_EXPORT_FIELD_STRIDE, read_field);
	read_table(&r, HOTSPOT_EXPORT_TYPES, HOTSPOT_EXPORT_TYPE_STRIDE, read_type);
	read_table(&r, HOTSPOT_EXPORT_INTS, HOTSPOT_EXPORT_INT_STRIDE, read_constant);
	read_flags(&r);
	return r.v;
}

void vm_structs_free(struct vm_structs *v)
{
	if (v)
		g_hash_table_unref(v->entries);
	g_free(v);
}

const struct vm_entry *vm_structs_find(const struct vm_structs *v, const char *names)
{
	g_auto(GStrv) list = g_strsplit(names, "|", -1);
	const struct vm_entry *entry = NULL;
	for (char **name = list; *name && !entry; name++)
		entry = g_hash_table_lookup(v->entries, *name);
	return entry;
}
