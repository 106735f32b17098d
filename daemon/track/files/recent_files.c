#include "track/files/recent_files.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define MAX_ENTRIES 512
#define LIFETIME_NS NSEC_PER_SEC

struct entry {
	uint64_t inode, expiry_ns;
	struct foreign_info info;
};

static GMutex lock;
static GHashTable *entries; /* By inode number. It is emptied when it is full. */

void recent_files_add(uint64_t inode, const struct foreign_info *info)
{
	if (!info->is_local)
		return;
	struct entry *entry = g_new(struct entry, 1);
	*entry = (struct entry){inode, clock_ns(CLOCK_MONOTONIC) + LIFETIME_NS, *info};
	g_mutex_lock(&lock);
	if (!entries)
		entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	if (g_hash_table_size(entries) >= MAX_ENTRIES)
		g_hash_table_remove_all(entries);
	g_hash_table_replace(entries, &entry->inode, entry);
	g_mutex_unlock(&lock);
}

static bool is_same_time(struct statx_timestamp a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool is_unchanged(int fd, const struct stat *before)
{
	struct statx now;
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &now) == 0 &&
	       makedev(now.stx_dev_major, now.stx_dev_minor) == before->st_dev &&
	       now.stx_ino == before->st_ino && now.stx_size == (uint64_t)before->st_size &&
	       is_same_time(now.stx_mtime, before->st_mtim) &&
	       is_same_time(now.stx_ctime, before->st_ctim);
}

int recent_files_open(int root_fd, const char *path, uint64_t inode, struct foreign_info *ret_info)
{
	g_mutex_lock(&lock);
	const struct entry *found = entries ? g_hash_table_lookup(entries, &inode) : NULL;
	struct entry entry = found ? *found : (struct entry){0};
	g_mutex_unlock(&lock);
	if (entry.expiry_ns <= clock_ns(CLOCK_MONOTONIC))
		return -ENOENT;

	auto_close int fd = foreign_open_cached(root_fd, path, FOREIGN_IN_ROOT);
	if (fd < 0 || !is_unchanged(fd, &entry.info.st))
		return -ENOENT;
	*ret_info = entry.info;
	return g_steal_fd(&fd);
}
