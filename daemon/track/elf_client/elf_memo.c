#include "track/elf_client/elf_memo.h"

#include <stdbool.h>
#include <sys/stat.h>

#include "base/clock.h"

#define MAX_ENTRIES 4096

struct entry {
	GBytes *value;
	uint64_t expiry_ns;
};

static GMutex lock;
static GHashTable *entries;

char *elf_memo_key_of(const struct foreign_info *info)
{
	const struct stat *st = &info->st;
	struct foreign_inode inode =
		info->is_layered ? info->inode : (struct foreign_inode){st->st_dev, st->st_ino};
	/* Use the change time, because a file's owner can set the modification time. */
	return g_strdup_printf("%jx:%jx:%jx:%jx.%lx", (uintmax_t)inode.device,
			       (uintmax_t)inode.number, (uintmax_t)st->st_size,
			       (uintmax_t)st->st_ctim.tv_sec, st->st_ctim.tv_nsec);
}

char *elf_memo_file_key(int fd)
{
	struct foreign_info info = {0};
	if ((foreign_is(fd) ? foreign_identify(fd, &info) : fstat(fd, &info.st)) < 0)
		return g_strdup(ELF_MEMO_NO_FILE);
	return elf_memo_key_of(&info);
}

static void entry_free(void *pointer)
{
	struct entry *entry = pointer;
	g_bytes_unref(entry->value);
	g_free(entry);
}

void elf_memo_put(const char *key, GBytes *value, unsigned lifetime_s)
{
	struct entry *entry = g_new(struct entry, 1);
	/* Copy the bytes, because the original may keep a whole page mapped. */
	size_t size = 0;
	const void *data = value ? g_bytes_get_data(value, &size) : NULL;
	entry->value = g_bytes_new(data, size);
	entry->expiry_ns = clock_ns(CLOCK_MONOTONIC) + lifetime_s * NSEC_PER_SEC;

	g_mutex_lock(&lock);
	if (!entries)
		entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
	if (g_hash_table_size(entries) >= MAX_ENTRIES)
		g_hash_table_remove_all(entries);
	g_hash_table_replace(entries, g_strdup(key), entry);
	g_mutex_unlock(&lock);
}

GBytes *elf_memo_get(const char *key)
{
	g_mutex_lock(&lock);
	const struct entry *entry = entries ? g_hash_table_lookup(entries, key) : NULL;
	bool is_fresh = entry && clock_ns(CLOCK_MONOTONIC) < entry->expiry_ns;
	GBytes *value = is_fresh ? g_bytes_ref(entry->value) : NULL;
	g_mutex_unlock(&lock);
	return value;
}
