#include "track/object.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/file.h"
#include "track/proc.h"
#include "track/python_build.h"

static void object_free(gpointer data)
{
	struct object *o = data;
	close_fd(&o->fd);
	close_fd(&o->root_fd);
	python_build_unref(o->python);
	g_free(o->path);
	g_free(o->link);
	g_free(o->saved_by);
	g_free(o);
}

GHashTable *objects_new(void)
{
	return g_hash_table_new_full(object_id_hash, object_id_equal, NULL, object_free);
}

struct object *objects_add(GHashTable *objects, const struct object_id *id, const char *path,
			   int fd, int root_fd)
{
	struct object *o = g_hash_table_lookup(objects, id);
	if (!o) {
		o = g_new0(struct object, 1);
		o->id = *id;
		g_hash_table_insert(objects, &o->id, o);
	}
	if (o->n_refs == 0) {
		g_free(o->path);
		o->path = g_strdup(path);
		o->fd = g_steal_fd(&fd);
		o->root_fd = g_steal_fd(&root_fd);
	}
	close_fd(&fd);
	close_fd(&root_fd);
	return object_ref(o);
}

void object_note_link(struct object *o, const char *link)
{
	/* busybox has many links, and none of them may name the code of the others. */
	o->has_no_one_link |= !link || (o->link && !g_str_equal(o->link, link));
	if (o->has_no_one_link)
		g_clear_pointer(&o->link, g_free);
	else if (!o->link)
		o->link = g_strdup(link);
}

struct object *object_ref(struct object *o)
{
	o->n_refs++;
	return o;
}

void object_unref(struct object *o)
{
	/* An open file would keep a deleted binary on the disk, and its file system mounted. */
	if (o && --o->n_refs == 0) {
		close_fd(&o->fd);
		close_fd(&o->root_fd);
	}
}

static struct object_id id_of(const void *data, size_t size)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_checksum_update(sum, data, (gssize)size);
	uint8_t digest[32];
	g_checksum_get_digest(sum, digest, &(gsize){sizeof(digest)});
	struct object_id id;
	memcpy(id.bytes, digest, sizeof(id.bytes));
	return id;
}

bool object_is_elf(int fd)
{
	char magic[SELFMAG];
	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

int object_identify(int fd, struct object_id *ret)
{
	struct stat st;
	if (fstat(fd, &st) < 0)
		return -errno;
	uint64_t identity[] = {st.st_dev,         st.st_ino,          st.st_size,
			       st.st_mtim.tv_sec, st.st_mtim.tv_nsec, st.st_ctim.tv_sec,
			       st.st_ctim.tv_nsec};
	*ret = id_of(identity, sizeof(identity));
	return 0;
}

struct object *objects_add_vdso(GHashTable *objects)
{
	auto_close int proc_fd = proc_open(getpid());
	g_autoptr(GArray) maps = NULL;
	if (proc_read_maps(proc_fd, &maps) < 0)
		return NULL;
	for (guint i = 0; i < maps->len; i++) {
		const struct proc_map *map = &g_array_index(maps, struct proc_map, i);
		if (map->start != getauxval(AT_SYSINFO_EHDR))
			continue;
		const void *image = (const void *)map->start;
		struct object_id id = id_of(image, map->end - map->start);
		int fd = file_from_memory(image, map->end - map->start);
		return fd < 0 ? NULL : objects_add(objects, &id, VDSO_PATH, fd, -1);
	}
	return NULL;
}
