#include "store/symbols/symbols_checksums.h"

#include <endian.h>
#include <string.h>

struct symbols_checksum_set {
	GHashTable *indexes; /* Maps a path to its entry's index. Sorting invalidates it. */
	GArray *entries;
};

static struct symbols_checksum make_entry(const char *path, uint64_t checksum)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
	g_checksum_update(sum, (const guchar *)path, -1);
	uint8_t digest[16];
	g_checksum_get_digest(sum, digest, &(gsize){sizeof(digest)});
	struct symbols_checksum entry;
	memcpy(entry.path_md5, digest, sizeof(entry.path_md5));
	memcpy(entry.content_md5, &(uint64_t){htobe64(checksum)}, sizeof(entry.content_md5));
	return entry;
}

static uint64_t checksum_of(const struct symbols_checksum *entry)
{
	uint64_t checksum;
	memcpy(&checksum, entry->content_md5, sizeof(checksum));
	return be64toh(checksum);
}

static int compare_paths(const void *left, const void *right)
{
	const struct symbols_checksum *a = left, *b = right;
	return memcmp(a->path_md5, b->path_md5, sizeof(a->path_md5));
}

uint64_t symbols_checksums_find(const struct symbols_checksums *all, const char *path)
{
	if (!all->n_entries || !*path)
		return 0;
	struct symbols_checksum key = make_entry(path, 0);
	const struct symbols_checksum *found =
		bsearch(&key, all->entries, all->n_entries, sizeof(key), compare_paths);
	return found ? checksum_of(found) : 0;
}

struct symbols_checksum_set *symbols_checksum_set_new(void)
{
	struct symbols_checksum_set *set = g_new(struct symbols_checksum_set, 1);
	set->indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	set->entries = g_array_new(FALSE, FALSE, sizeof(struct symbols_checksum));
	return set;
}

void symbols_checksum_set_free(struct symbols_checksum_set *set)
{
	if (!set)
		return;
	g_hash_table_unref(set->indexes);
	g_array_unref(set->entries);
	g_free(set);
}

void symbols_checksum_set_add(struct symbols_checksum_set *set, const char *path, uint64_t checksum)
{
	gpointer index;
	if (!checksum)
		return;
	if (g_hash_table_lookup_extended(set->indexes, path, NULL, &index)) {
		struct symbols_checksum *known = &g_array_index(
			set->entries, struct symbols_checksum, GPOINTER_TO_UINT(index));
		if (checksum_of(known) != checksum)
			*known = make_entry(path, SYMBOLS_CHECKSUM_MIXED);
	} else if (set->entries->len < SYMBOLS_MAX_CHECKSUMS) {
		struct symbols_checksum entry = make_entry(path, checksum);
		g_hash_table_insert(set->indexes, g_strdup(path),
				    GUINT_TO_POINTER(set->entries->len));
		g_array_append_val(set->entries, entry);
	}
}

struct symbols_checksums symbols_checksum_set_list(struct symbols_checksum_set *set)
{
	g_array_sort(set->entries, compare_paths);
	return (struct symbols_checksums){(const void *)set->entries->data, set->entries->len};
}
