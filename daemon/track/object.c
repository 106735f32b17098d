#include "track/object.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/os/closer.h"
#include "base/os/file.h"
#include "track/files/proc.h"
#include "track/runtime_file.h"

static void opening_unref(struct opening *opening)
{
	if (!opening || --opening->n_refs > 0)
		return;
	close_later(&opening->source.fd);
	close_later(&opening->source.root_fd);
	g_free((char *)opening->source.path);
	g_free(opening);
}

void object_close(struct object *o)
{
	/* The vDSO stays open: our copy cannot be opened again, and keeps no file system busy. */
	if (o->opening && !g_str_equal(o->path, VDSO_PATH))
		g_clear_pointer(&o->opening, opening_unref);
}

void object_reopen(struct object *o, const char *path, int fd, int root_fd)
{
	opening_unref(o->opening);
	o->opening = g_new(struct opening, 1);
	*o->opening = (struct opening){1, {fd, root_fd, g_strdup(path), o->is_layered, o->inode}};
}

static void object_free(gpointer data)
{
	struct object *o = data;
	opening_unref(o->opening);
	runtime_file_unref(o->runtime);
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
	}
	if (!o->opening && fd >= 0)
		object_reopen(o, path, g_steal_fd(&fd), g_steal_fd(&root_fd));
	close_later(&fd);
	close_later(&root_fd);
	return object_ref(o);
}

void object_note_file(struct object *o, const struct foreign_info *info)
{
	o->is_on_several_overlays |= o->seen_on_device && o->seen_on_device != info->st.st_dev;
	o->seen_on_device = info->st.st_dev;
	o->inode = info->inode;
	o->is_layered |= info->is_layered;
	/* An opening that a job is using must not change. Its fields were set when it was
	 * opened. */
	if (o->opening && o->opening->n_refs == 1) {
		o->opening->source.is_layered = o->is_layered;
		o->opening->source.inode = o->inode;
	}
}

void object_note_link(struct object *o, const char *link)
{
	/* A program such as busybox has many links, and none of them is the right name for all its
	 * code. */
	o->has_no_single_link |= !link || (o->link && !g_str_equal(o->link, link));
	if (o->has_no_single_link)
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
	/* An open descriptor would keep a deleted binary on disk and its file system mounted. An
	 * object that several containers share is closed whenever it loses a reference, since it
	 * may be open through the overlay of the very container that has exited. */
	if (o && (--o->n_refs == 0 || o->is_on_several_overlays))
		object_close(o);
}

struct opening *object_lend(struct object *o)
{
	object_ref(o)->opening->n_refs++;
	return o->opening;
}

void object_take_back(struct object *o, struct opening *opening)
{
	opening_unref(opening);
	if (--o->n_refs == 0)
		object_close(o);
}

static int compare_use(gconstpointer a, gconstpointer b)
{
	uint64_t a_ns = (*(struct object *const *)a)->used_ns;
	uint64_t b_ns = (*(struct object *const *)b)->used_ns;
	return (a_ns > b_ns) - (a_ns < b_ns);
}

unsigned objects_shed(GHashTable *objects)
{
	g_autoptr(GPtrArray) idle = g_ptr_array_new();
	GHashTableIter i;
	g_hash_table_iter_init(&i, objects);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		const struct opening *opening = ((struct object *)value)->opening;
		if (opening && opening->n_refs == 1 && opening->source.root_fd >= 0)
			g_ptr_array_add(idle, value);
	}
	g_ptr_array_sort(idle, compare_use);
	for (guint n = 0; n < idle->len / 2; n++)
		object_close(idle->pdata[n]);
	return idle->len / 2;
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

struct object_id object_id_of(const struct foreign_info *info)
{
	const struct stat *st = &info->st;
	uint64_t identity[] = {info->inode.device, info->inode.number,  st->st_size,
			       st->st_mtim.tv_sec, st->st_mtim.tv_nsec, st->st_ctim.tv_sec,
			       st->st_ctim.tv_nsec};
	return id_of(identity, sizeof(identity));
}

struct object *objects_add_vdso(GHashTable *objects)
{
	g_autofree char *text = NULL;
	if (file_read(AT_FDCWD, "/proc/self/maps", SIZE_MAX, &text, NULL) < 0)
		return NULL;
	g_autoptr(GArray) maps = proc_parse_maps(text, "/");
	for (guint i = 0; i < maps->len; i++) {
		const struct proc_map *map = &g_array_index(maps, struct proc_map, i);
		if (map->start != getauxval(AT_SYSINFO_EHDR))
			continue;
		const void *code = (const void *)map->start;
		struct object_id id = id_of(code, map->end - map->start);
		int fd = file_from_memory(code, map->end - map->start);
		return fd < 0 ? NULL : objects_add(objects, &id, VDSO_PATH, fd, -1);
	}
	return NULL;
}
