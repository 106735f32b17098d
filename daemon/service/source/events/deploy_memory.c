#include "service/source/events/deploy_memory.h"

#include <jansson.h>

#include "base/log.h"
#include "base/os/file.h"
#include "service/disk/writer.h"
#include "store/folder/layout.h"

#define FORMAT_VERSION 1
#define MAX_FILE_BYTES (4 << 20)
#define URGENT_SAVE_NS NSEC_PER_SEC
#define LAZY_SAVE_NS (300 * NSEC_PER_SEC)

struct entry {
	struct deploy_state state;
	uint64_t last_use;
	bool is_favoured, has_exited;
};

struct deploy_memory {
	struct writer *writer;
	GHashTable *entries; /* By "TARGET SERVICE". */
	uint64_t n_uses;
	struct alarm save;
	uint64_t save_ns; /* When `save` is due, or 0. */
};

static bool has_version(const struct entry *e)
{
	return *e->state.current.family || *e->state.current.image;
}

static bool is_fleeting(const struct entry *e)
{
	return !has_version(e) || (e->has_exited && !e->is_favoured);
}

static void forget_one(struct deploy_memory *m)
{
	const char *chosen = NULL;
	const struct entry *least = NULL;
	GHashTableIter i;
	g_hash_table_iter_init(&i, m->entries);
	for (gpointer key, value; g_hash_table_iter_next(&i, &key, &value);) {
		const struct entry *e = value;
		if (!least ||
		    (is_fleeting(e) != is_fleeting(least) ? is_fleeting(e)
							  : e->last_use < least->last_use)) {
			least = e;
			chosen = key;
		}
	}
	g_hash_table_remove(m->entries, chosen);
}

static struct entry *entry_for(struct deploy_memory *m, const char *key)
{
	struct entry *e = g_hash_table_lookup(m->entries, key);
	if (!e) {
		if (g_hash_table_size(m->entries) >= DEPLOY_MAX_SERVICES)
			forget_one(m);
		e = g_new0(struct entry, 1);
		g_hash_table_insert(m->entries, g_strdup(key), e);
	}
	e->last_use = ++m->n_uses;
	return e;
}

struct deploy_state *deploy_memory_get(struct deploy_memory *m, const char *target,
				       const char *service)
{
	g_autofree char *key = g_strconcat(target, " ", service, NULL);
	return &entry_for(m, key)->state;
}

void deploy_memory_note_life(struct deploy_memory *m, const char *target, const char *service,
			     bool runs)
{
	g_autofree char *key = g_strconcat(target, " ", service, NULL);
	struct entry *e = g_hash_table_lookup(m->entries, key);
	if (e)
		e->has_exited = !runs;
}

void deploy_memory_favour(struct deploy_state *state)
{
	((struct entry *)state)->is_favoured = true;
}

static json_t *encode_version(const struct version *v)
{
	return json_pack("[ssIIII]", v->family, v->image, (json_int_t)v->inode, (json_int_t)v->size,
			 (json_int_t)v->mtime_ns, (json_int_t)v->content);
}

static struct version decode_version(json_t *json)
{
	const char *family, *image;
	json_int_t n[4];
	if (json_unpack(json, "[ssIIII]", &family, &image, &n[0], &n[1], &n[2], &n[3]) < 0)
		return (struct version){0};
	struct version v = {"", n[0], n[1], n[2], n[3]};
	if (strlen(family) < sizeof(v.family) && strlen(image) < sizeof(v.image)) {
		g_strlcpy(v.family, family, sizeof(v.family));
		g_strlcpy(v.image, image, sizeof(v.image));
	}
	return v;
}

static void on_written(void *context, int error)
{
	if (error < 0)
		log_debug("Cannot write " LAYOUT_VERSIONS_FILE ": %s", g_strerror(-error));
}

static void save(void *memory)
{
	struct deploy_memory *m = memory;
	m->save_ns = 0;
	json_t *services = json_object();
	GHashTableIter i;
	g_hash_table_iter_init(&i, m->entries);
	for (gpointer key, value; g_hash_table_iter_next(&i, &key, &value);) {
		const struct entry *e = value;
		const struct deploy_state *s = &e->state;
		if (has_version(e))
			json_object_set_new(services, key,
					    json_pack("[oosbbb]", encode_version(&s->current),
						      encode_version(&s->previous), s->prelude,
						      s->is_tentative, s->runs_builds,
						      e->is_favoured));
	}
	json_auto_t *file = json_pack("{si so}", "version", FORMAT_VERSION, "services", services);
	char *text = json_dumps(file, JSON_COMPACT);
	g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(text, strlen(text), free, text);
	writer_put_file(m->writer, LAYOUT_VERSIONS_FILE, bytes, on_written, NULL);
}

void deploy_memory_save(struct deploy_memory *m, bool is_urgent)
{
	uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + (is_urgent ? URGENT_SAVE_NS : LAZY_SAVE_NS);
	if (!m->save_ns || due_ns < m->save_ns)
		alarm_set(&m->save, m->save_ns = due_ns);
}

static void load(struct deploy_memory *m)
{
	g_autofree char *text = NULL;
	size_t size;
	if (file_read(history_root_fd(writer_history(m->writer)), LAYOUT_VERSIONS_FILE,
		      MAX_FILE_BYTES, &text, &size) < 0)
		return;
	json_auto_t *file = json_loadb(text, size, 0, NULL);
	if (json_integer_value(json_object_get(file, "version")) != FORMAT_VERSION) {
		log_warning(LAYOUT_VERSIONS_FILE " is damaged or from a newer version, so deploys "
						 "since profd last ran are not noticed.");
		return;
	}
	const char *key, *prelude;
	json_t *value, *current, *previous;
	int is_tentative, runs_builds, is_favoured;
	json_object_foreach(json_object_get(file, "services"), key, value) {
		if (json_unpack(value, "[oosbbb]", &current, &previous, &prelude, &is_tentative,
				&runs_builds, &is_favoured) < 0)
			continue;
		struct entry *e = entry_for(m, key);
		e->state = (struct deploy_state){decode_version(current), decode_version(previous),
						 is_tentative, runs_builds};
		if (strlen(prelude) < sizeof(e->state.prelude))
			g_strlcpy(e->state.prelude, prelude, sizeof(e->state.prelude));
		e->is_favoured = is_favoured;
		e->has_exited = true;
	}
}

struct deploy_memory *deploy_memory_new(const struct daemon_parts *parts)
{
	struct deploy_memory *m = g_new(struct deploy_memory, 1);
	*m = (struct deploy_memory){
		.writer = parts->writer,
		.entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.save = {parts->event, save, m},
	};
	load(m);
	return m;
}

void deploy_memory_free(struct deploy_memory *m)
{
	if (m->save_ns)
		save(m);
	alarm_clear(&m->save);
	g_hash_table_unref(m->entries);
	g_free(m);
}
