#include "runtime/hotspot/thread_names.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/os/file.h"
#include "track/files/proc.h"

#define REFRESH_NS (10 * NSEC_PER_SEC)
#define KEEP_NS (30 * NSEC_PER_SEC)
/* A reading is paid for after this many times its CPU time, and refreshed after that many. */
#define COST_FACTOR 100
#define REFRESH_FACTOR 10
#define MAX_DEBT_NS (30 * NSEC_PER_SEC)
/* The collector may move a thread or its name while it is read. */
#define MAX_NAME_READS 5
#define ENTRY_OVERHEAD_BYTES 64
/* For all JVMs together. Threads that find no room keep the kernel's names. */
#define MAX_BYTES (2 << 20)

struct key {
	pid_t tid;
	char kernel_name[COMM_SIZE];
};

struct entry {
	struct key key;
	uint64_t seen_ns; /* When the last reading that had it began. */
	char name[];      /* "" for a thread that Java does not know. */
};

struct thread_reading {
	GPtrArray *entries;
	uint64_t cpu_ns;
};

static size_t used_bytes; /* Only the event loop touches this. */

static struct key make_key(pid_t tid, const char *kernel_name)
{
	struct key key = {tid};
	memcpy(key.kernel_name, kernel_name, strnlen(kernel_name, COMM_SIZE - 1));
	return key;
}

static struct entry *new_entry(struct key key, const char *name)
{
	struct entry *e = g_malloc0(sizeof(*e) + strlen(name) + 1);
	e->key = key;
	memcpy(e->name, name, strlen(name) + 1);
	return e;
}

/* Returns the name for the thread's samples, or NULL if it is uncertain. The JVM gives the kernel
 * the start of the name, but only when a thread that Java has started names itself. */
static char *confirm_name(const struct jvm_thread_layout *l, struct jvm_memory *m, uint64_t thread,
			  const char *first, const char *kernel_name)
{
	if (first && g_str_equal(first, kernel_name))
		return g_strdup(first);
	g_autofree char *last = g_strdup(first);
	for (int i = 0; i < MAX_NAME_READS; i++) {
		char *next = jvm_threads_name(l, m, thread);
		bool is_same = next && g_strcmp0(last, next) == 0;
		g_free(last);
		last = next;
		/* The main thread takes this name when main() has returned. */
		if (is_same)
			return g_strdup(g_str_equal(last, "DestroyJavaVM") ? "main" : last);
		jvm_memory_forget(m);
	}
	return NULL;
}

/* Removes the entries without a name whose threads have joined Java's list since it was read. */
static void drop_newcomers(const struct jvm_thread_layout *l, struct jvm_memory *m,
			   GHashTable *unlisted, GPtrArray *entries)
{
	g_autoptr(GArray) threads = jvm_threads_list(l, m);
	for (guint i = 0; i < threads->len; i++) {
		pid_t tid = g_array_index(threads, struct jvm_thread, i).tid;
		struct entry *e = NULL;
		if (g_hash_table_steal_extended(unlisted, GINT_TO_POINTER(tid), NULL, (void **)&e))
			g_ptr_array_remove_fast(entries, e);
	}
	jvm_memory_forget(m);
}

/* Returns the ids of the process's threads, as an array of pid_t. */
static GArray *list_tasks(int proc_fd)
{
	GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	auto_close int fd = openat(proc_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return tids;
	fd = -1;
	for (const struct dirent *e; tids->len < JVM_MAX_THREADS && (e = readdir(folder));) {
		pid_t tid = (pid_t)strtol(e->d_name, NULL, 10);
		if (tid > 0)
			g_array_append_val(tids, tid);
	}
	closedir(folder);
	return tids;
}

/* Returns false if the thread has ended. Its id in its own pid namespace is slower to read, and is
 * needed only if `is_nested`. */
static bool read_task(int proc_fd, pid_t tid, bool is_nested, struct key *ret, pid_t *ret_inner_tid)
{
	g_autofree char *path = g_strdup_printf("task/%d/comm", tid), *name = NULL;
	size_t size;
	if (file_read(proc_fd, path, 256, &name, &size) < 0 || !size)
		return false;
	name[size - 1] = '\0';
	*ret = make_key(tid, name);
	*ret_inner_tid = is_nested ? proc_read_inner_tid(proc_fd, tid) : tid;
	return *ret_inner_tid > 0;
}

struct thread_reading *thread_names_read(const struct jvm_thread_layout *l, struct jvm_memory *m,
					 int proc_fd)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	/* A thread that starts after this is left out, and not taken for one without a name. */
	g_autoptr(GArray) tids = list_tasks(proc_fd);
	g_autoptr(GArray) threads = jvm_threads_list(l, m);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < threads->len; i++) {
		const struct jvm_thread *thread = &g_array_index(threads, struct jvm_thread, i);
		g_ptr_array_add(names, jvm_threads_name(l, m, thread->address));
		g_hash_table_insert(indexes, GINT_TO_POINTER(thread->tid), GUINT_TO_POINTER(i + 1));
	}
	jvm_memory_forget(m);

	struct thread_reading *r = g_new(struct thread_reading, 1);
	r->entries = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) unlisted = g_hash_table_new(NULL, NULL);
	pid_t first = tids->len ? g_array_index(tids, pid_t, 0) : 0;
	bool is_nested = proc_read_inner_tid(proc_fd, first) != first;
	for (guint i = 0; i < tids->len; i++) {
		struct key key;
		pid_t inner_tid;
		if (!read_task(proc_fd, g_array_index(tids, pid_t, i), is_nested, &key, &inner_tid))
			continue;
		guint n =
			GPOINTER_TO_UINT(g_hash_table_lookup(indexes, GINT_TO_POINTER(inner_tid)));
		g_autofree char *name =
			n ? confirm_name(l, m,
					 g_array_index(threads, struct jvm_thread, n - 1).address,
					 names->pdata[n - 1], key.kernel_name)
			  : g_strdup("");
		if (!name)
			continue;
		struct entry *e = new_entry(key, name);
		g_ptr_array_add(r->entries, e);
		if (!n)
			g_hash_table_insert(unlisted, GINT_TO_POINTER(inner_tid), e);
	}
	jvm_memory_forget(m);
	drop_newcomers(l, m, unlisted, r->entries);
	/* The helper that reads the memory takes about as long as this thread. */
	r->cpu_ns = 2 * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	return r;
}

void thread_reading_free(struct thread_reading *reading)
{
	if (reading)
		g_ptr_array_unref(reading->entries);
	g_free(reading);
}

static size_t entry_bytes(const struct entry *e)
{
	return ENTRY_OVERHEAD_BYTES + sizeof(*e) + strlen(e->name);
}

static void free_entry(gpointer entry)
{
	used_bytes -= entry_bytes(entry);
	g_free(entry);
}

static guint hash_key(gconstpointer key)
{
	return ((const struct key *)key)->tid;
}

static gboolean are_equal_keys(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(struct key)) == 0;
}

static gboolean is_old(gpointer entry, gpointer value, gpointer time_ns)
{
	return ((struct entry *)entry)->seen_ns + KEEP_NS < *(uint64_t *)time_ns;
}

static void put(struct thread_names *names, const struct entry *found, uint64_t time_ns)
{
	/* A thread leaves Java's list a moment before it ends. */
	struct entry *known = g_hash_table_lookup(names->entries, &found->key);
	if (known && (!*found->name || g_str_equal(known->name, found->name))) {
		known->seen_ns = *found->name || !*known->name ? time_ns : known->seen_ns;
		return;
	}
	g_hash_table_remove(names->entries, &found->key);
	if (used_bytes + entry_bytes(found) > MAX_BYTES)
		return;
	struct entry *e = new_entry(found->key, found->name);
	e->seen_ns = time_ns;
	used_bytes += entry_bytes(e);
	g_hash_table_add(names->entries, e);
}

void thread_names_update(struct thread_names *names, struct thread_reading *reading,
			 uint64_t started_ns)
{
	names->read_ns = started_ns;
	names->is_wanted = false;
	if (!reading)
		return;
	if (!names->entries)
		names->entries = g_hash_table_new_full(hash_key, are_equal_keys, free_entry, NULL);
	for (guint i = 0; i < reading->entries->len; i++)
		put(names, reading->entries->pdata[i], started_ns);
	g_hash_table_foreach_remove(names->entries, is_old, &started_ns);
	names->paid_ns = MAX(names->paid_ns, started_ns) + COST_FACTOR * reading->cpu_ns;
	thread_reading_free(reading);
}

void thread_names_clear(struct thread_names *names)
{
	g_clear_pointer(&names->entries, g_hash_table_unref);
	*names = (struct thread_names){0};
}

struct thread_naming thread_names_find(struct thread_names *names, pid_t tid,
				       const char *kernel_name, uint64_t time_ns)
{
	struct key key = make_key(tid, kernel_name);
	const struct entry *e = names->entries ? g_hash_table_lookup(names->entries, &key) : NULL;
	uint64_t debt_ns = names->paid_ns - MIN(names->paid_ns, names->read_ns);
	struct thread_naming naming = {
		.name = e && *e->name ? e->name : NULL,
		.is_due = time_ns > names->read_ns + MAX(REFRESH_NS, REFRESH_FACTOR * debt_ns),
		.should_wait =
			!e && time_ns > names->read_ns && time_ns + MAX_DEBT_NS > names->paid_ns,
	};
	naming.is_due |= naming.should_wait;
	names->is_wanted |= naming.is_due;
	return naming;
}
