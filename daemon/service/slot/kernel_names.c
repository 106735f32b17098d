#include "service/slot/kernel_names.h"

#include <glib.h>

#define MAX_ENTRIES 16384

struct entry {
	uint64_t address;
	struct kernel_name found;
	char text[];
};

struct kernel_names {
	GHashTable *lasting, *passing;
	kernel_names_fn *look_up;
	void *context;
};

struct kernel_names *kernel_names_new(kernel_names_fn *look_up, void *context)
{
	struct kernel_names *k = g_new(struct kernel_names, 1);
	*k = (struct kernel_names){
		.lasting = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.passing = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.look_up = look_up,
		.context = context,
	};
	return k;
}

void kernel_names_free(struct kernel_names *k)
{
	if (!k)
		return;
	g_hash_table_unref(k->lasting);
	g_hash_table_unref(k->passing);
	g_free(k);
}

static struct entry *entry_new(uint64_t address, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 1;
	struct entry *e = g_malloc(sizeof(*e) + size);
	*e = (struct entry){address, {text ? e->text : NULL, ""}};
	memcpy(e->text, text ? text : "", size);
	char *module = strstr(e->text, " [");
	if (module) {
		*module = '\0';
		module += strlen(" [");
		module[strcspn(module, "]")] = '\0';
		e->found.module = module;
	}
	return e;
}

const struct kernel_name *kernel_names_find(struct kernel_names *k, uint64_t address)
{
	struct entry *e = g_hash_table_lookup(k->lasting, &address);
	if (e || (e = g_hash_table_lookup(k->passing, &address)))
		return &e->found;

	e = entry_new(address, k->look_up(k->context, address));
	e->found.lasts = e->found.name && !*e->found.module && !g_str_has_prefix(e->text, "bpf_");
	GHashTable *table = e->found.lasts ? k->lasting : k->passing;
	if (g_hash_table_size(table) >= MAX_ENTRIES)
		g_hash_table_remove_all(table);
	g_hash_table_add(table, e);
	return &e->found;
}

void kernel_names_expire(struct kernel_names *k)
{
	g_hash_table_remove_all(k->passing);
}
