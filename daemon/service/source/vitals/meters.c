#include "service/source/vitals/meters.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "service/source/vitals/disks.h"

/* A service that gets a sample every few seconds keeps its files open. */
#define KEEP_OPEN_NS (10 * NSEC_PER_SEC)
/* A missing file appears when its controller is switched on. */
#define RETRY_MISSING_NS (5 * NSEC_PER_SEC)
#define TEXT_BYTES (32 << 10)

enum file {
	FILE_CPU,
	FILE_CPU_PRESSURE = COUNTER_CPU_PRESSURE,
	FILE_MEMORY_PRESSURE = COUNTER_MEMORY_PRESSURE,
	FILE_IO_PRESSURE = COUNTER_IO_PRESSURE,
	FILE_DISK,
	FILE_LOCAL,
	FILE_MEMORY,
	N_FILES,
};

#define BIT(n) (1U << (n))

static const struct {
	const char *in_cgroup, *in_proc;
	unsigned counters;
} files[N_FILES] = {
	[FILE_CPU] = {"cpu.stat", "stat",
		      BIT(COUNTER_CPU) | BIT(COUNTER_THROTTLED) | BIT(COUNTER_STOLEN)},
	[FILE_CPU_PRESSURE] = {"cpu.pressure", "pressure/cpu", BIT(COUNTER_CPU_PRESSURE)},
	[FILE_MEMORY_PRESSURE] = {"memory.pressure", "pressure/memory",
				  BIT(COUNTER_MEMORY_PRESSURE)},
	[FILE_IO_PRESSURE] = {"io.pressure", "pressure/io", BIT(COUNTER_IO_PRESSURE)},
	[FILE_DISK] = {"io.stat", "vmstat", BIT(COUNTER_DISK_READ) | BIT(COUNTER_DISK_WRITTEN)},
	[FILE_LOCAL] = {"cpu.stat.local", NULL, BIT(COUNTER_THROTTLED_LOCAL)},
	[FILE_MEMORY] = {"memory.stat", "meminfo"},
};

struct meter {
	char *path;
	struct reading reading;
	struct memory_reading memory;
	bool has_memory;
	uint64_t wanted_ns; /* When meters_read() last asked for it. If 0, no file is kept open. */
	struct {
		int fd;
		bool is_missing;
		uint64_t read_ns;
	} files[N_FILES];
};

struct meters {
	struct mounts mounts;
	GHashTable *by_path;
	unsigned n_descriptors, max_descriptors;
	struct disks *disks;
	char text[TEXT_BYTES];
};

/* Finds the line that starts with `key`, and reads the number after that. */
static bool find_number(const char *text, const char *key, uint64_t *ret)
{
	for (const char *at = text; (at = strstr(at, key)); at++) {
		if (at == text || at[-1] == '\n') {
			*ret = g_ascii_strtoull(at + strlen(key), NULL, 10);
			return true;
		}
	}
	return false;
}

static bool take_counter(struct meter *meter, enum counter n, const char *text, const char *key,
			 uint64_t scale)
{
	uint64_t number;
	bool is_there = find_number(text, key, &number);
	if (is_there)
		counters_set(&meter->reading.totals, n, number * scale);
	return is_there;
}

static bool parse_pressure(struct meter *meter, enum counter n, const char *text)
{
	const char *total = g_str_has_prefix(text, "some ") ? strstr(text, "total=") : NULL;
	return total && take_counter(meter, n, total, "total=", NSEC_PER_USEC);
}

/* Shared memory that is mapped counts both in file_mapped and in shmem, and the kernel does not say
 * how much that is. The larger of the two counts nothing twice. */
static bool parse_memory(struct meter *meter, const char *text)
{
	uint64_t anon, mapped = 0, shared = 0, dirty = 0, in_flight = 0;
	if (!find_number(text, "anon ", &anon))
		return false;
	find_number(text, "file_mapped ", &mapped);
	find_number(text, "shmem ", &shared);
	find_number(text, "file_dirty ", &dirty);
	find_number(text, "file_writeback ", &in_flight);
	meter->memory = (struct memory_reading){anon + MAX(mapped, shared), dirty + in_flight};
	return meter->has_memory = true;
}

static bool parse_for_cgroup(struct meters *m, struct meter *meter, enum file file)
{
	switch (file) {
	case FILE_CPU:
		take_counter(meter, COUNTER_THROTTLED, m->text, "throttled_usec ", NSEC_PER_USEC);
		return take_counter(meter, COUNTER_CPU, m->text, "usage_usec ", NSEC_PER_USEC);
	case FILE_LOCAL:
		return take_counter(meter, COUNTER_THROTTLED_LOCAL, m->text, "throttled_usec ",
				    NSEC_PER_USEC);
	case FILE_DISK:
		disks_add_up(m->disks, m->text, &meter->reading.totals);
		return true;
	case FILE_MEMORY:
		return parse_memory(meter, m->text);
	default:
		return parse_pressure(meter, (enum counter)file, m->text);
	}
}

static bool parse_stolen(struct meter *meter, char *text)
{
	if (!g_str_has_prefix(text, "cpu "))
		return false;
	uint64_t n_ticks = 0;
	text += strlen("cpu ");
	for (int column = 0; column < 8; column++)
		n_ticks = g_ascii_strtoull(text, &text, 10);
	counters_set(&meter->reading.totals, COUNTER_STOLEN,
		     n_ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)));
	return true;
}

static bool parse_for_host(struct meters *m, struct meter *meter, enum file file)
{
	uint64_t total_kib, available_kib;
	switch (file) {
	case FILE_CPU:
		return parse_stolen(meter, m->text);
	case FILE_DISK:
		/* These count KiB where a request enters the block layer, and not again where a
		 * stacked device passes it on. */
		return take_counter(meter, COUNTER_DISK_READ, m->text, "pgpgin ", 1024) &&
		       take_counter(meter, COUNTER_DISK_WRITTEN, m->text, "pgpgout ", 1024);
	case FILE_MEMORY:
		if (!find_number(m->text, "MemTotal:", &total_kib) ||
		    !find_number(m->text, "MemAvailable:", &available_kib))
			return false;
		meter->memory.rss_bytes = (total_kib - MIN(available_kib, total_kib)) * 1024;
		return meter->has_memory = true;
	default:
		return parse_pressure(meter, (enum counter)file, m->text);
	}
}

static void close_file(struct meters *m, struct meter *meter, enum file file)
{
	m->n_descriptors -= meter->files[file].fd >= 0;
	close_fd(&meter->files[file].fd);
}

static void clear_file(struct meter *meter, enum file file)
{
	for (enum counter n = 0; n < N_COUNTERS; n++)
		if (files[file].counters & BIT(n))
			counters_unset(&meter->reading.totals, n);
	meter->has_memory &= file != FILE_MEMORY;
}

static void reset(struct meters *m, struct meter *meter)
{
	for (enum file file = 0; file < N_FILES; file++) {
		close_file(m, meter, file);
		clear_file(meter, file);
		meter->files[file].is_missing = false;
		meter->files[file].read_ns = 0;
	}
	meter->reading.cgroup_id = 0;
}

/* Returns the descriptor of the meter's folder. If another cgroup has taken the path, as when a
 * unit restarts, the meter starts afresh. */
static int open_folder(struct meters *m, struct meter *meter)
{
	if (*meter->path && !m->mounts.cgroups)
		return -ENOENT;
	g_autofree char *folder =
		g_strconcat(*meter->path ? m->mounts.cgroups : m->mounts.proc, meter->path, NULL);
	auto_close int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat st = {0};
	if (fd < 0 || fstat(fd, &st) < 0 || st.st_ino != meter->reading.cgroup_id)
		reset(m, meter);
	meter->reading.cgroup_id = st.st_ino;
	return st.st_ino ? g_steal_fd(&fd) : -ENOENT;
}

/* Reads a file that is open. Returns false if it can no longer be read. */
static bool read_file(struct meters *m, struct meter *meter, enum file file, uint64_t now_ns)
{
	ssize_t n = pread(meter->files[file].fd, m->text, sizeof(m->text) - 1, 0);
	m->text[MAX(n, 0)] = '\0';
	bool is_cut = file == FILE_DISK && n == sizeof(m->text) - 1;
	clear_file(meter, file);
	meter->files[file].is_missing =
		n < 0 || is_cut ||
		!(*meter->path ? parse_for_cgroup : parse_for_host)(m, meter, file);
	meter->files[file].read_ns = now_ns;
	if (meter->files[file].is_missing || !meter->wanted_ns ||
	    m->n_descriptors > m->max_descriptors)
		close_file(m, meter, file);
	return n >= 0;
}

static bool is_due(const struct meter *meter, enum file file, uint64_t since_ns)
{
	uint64_t read_ns = meter->files[file].read_ns;
	return (*meter->path || files[file].in_proc) &&
	       (!read_ns || read_ns + meter->files[file].is_missing * RETRY_MISSING_NS < since_ns);
}

/* Brings the files in `wanted`, which has a bit for each, up to date. */
static void refresh(struct meters *m, struct meter *meter, unsigned wanted, uint64_t since_ns)
{
	uint64_t now_ns = MAX(clock_ns(CLOCK_MONOTONIC), since_ns);
	bool needs_folder = false;
	for (enum file file = 0; file < N_FILES; file++) {
		if (!(wanted & BIT(file)) || !is_due(meter, file, since_ns))
			continue;
		needs_folder |= meter->files[file].fd < 0 || !read_file(m, meter, file, now_ns);
	}
	auto_close int folder_fd = needs_folder ? open_folder(m, meter) : -1;
	for (enum file file = 0; folder_fd >= 0 && file < N_FILES; file++) {
		if (!(wanted & BIT(file)) || !is_due(meter, file, since_ns))
			continue;
		int fd = openat(folder_fd,
				*meter->path ? files[file].in_cgroup : files[file].in_proc,
				O_RDONLY | O_CLOEXEC);
		if (fd >= 0) {
			meter->files[file].fd = fd;
			m->n_descriptors++;
			read_file(m, meter, file, now_ns);
		} else {
			meter->files[file].is_missing = errno == ENOENT;
			meter->files[file].read_ns = now_ns;
			clear_file(meter, file);
		}
	}
}

static struct meter *meter_at(struct meters *m, const char *path)
{
	struct meter *meter = g_hash_table_lookup(m->by_path, path);
	if (meter)
		return meter;
	meter = g_new0(struct meter, 1);
	meter->path = g_strdup(path);
	for (enum file file = 0; file < N_FILES; file++)
		meter->files[file].fd = -1;
	g_hash_table_insert(m->by_path, meter->path, meter);
	return meter;
}

/* The root has no quota. An ancestor's total covers only its own quota, so they are added up. */
static void add_ancestors(struct meters *m, const char *path, uint64_t since_ns,
			  struct counters *totals)
{
	g_autofree char *above = g_strdup(path);
	for (char *slash; (slash = strrchr(above, '/')) && slash != above;) {
		*slash = '\0';
		struct meter *meter = meter_at(m, above);
		meter->wanted_ns = MAX(since_ns, 1);
		refresh(m, meter, BIT(FILE_CPU), since_ns);
		if (counters_have(&meter->reading.totals, COUNTER_THROTTLED))
			counters_set(totals, COUNTER_THROTTLED_ABOVE,
				     totals->of[COUNTER_THROTTLED_ABOVE] +
					     meter->reading.totals.of[COUNTER_THROTTLED]);
	}
}

struct reading meters_read(struct meters *m, const char *path, uint64_t since_ns)
{
	struct meter *meter = meter_at(m, path);
	meter->wanted_ns = MAX(since_ns, 1);
	refresh(m, meter, BIT(FILE_MEMORY) - 1, since_ns);
	struct reading reading = meter->reading;
	reading.time_ns = MAX(meter->files[FILE_CPU].read_ns, since_ns);
	if (reading.cgroup_id && !counters_have(&reading.totals, COUNTER_THROTTLED_LOCAL))
		add_ancestors(m, path, since_ns, &reading.totals);
	return reading;
}

bool meters_read_memory(struct meters *m, const char *path, uint64_t since_ns,
			struct memory_reading *ret)
{
	struct meter *meter = meter_at(m, path);
	refresh(m, meter, BIT(FILE_MEMORY), since_ns);
	if (meter->has_memory)
		*ret = meter->memory;
	return meter->has_memory;
}

bool meters_read_pressure(struct meters *m, const char *path, enum counter pressure,
			  uint64_t since_ns, uint64_t *ret_total_ns)
{
	struct meter *meter = meter_at(m, path);
	refresh(m, meter, BIT(pressure), since_ns);
	if (!counters_have(&meter->reading.totals, pressure))
		return false;
	*ret_total_ns = meter->reading.totals.of[pressure];
	return true;
}

void meters_let_go(struct meters *m, const char *path)
{
	meter_at(m, path)->wanted_ns = 0;
}

GPtrArray *meters_list_children(const struct meters *m, const char *path, unsigned n_most)
{
	GPtrArray *children = g_ptr_array_new_with_free_func(g_free);
	if (!m->mounts.cgroups)
		return children;
	g_autofree char *folder = g_strconcat(m->mounts.cgroups, path, NULL);
	/* A folder without subfolders has two links. Most have none, and listing costs far more. */
	struct stat st;
	DIR *dir = stat(folder, &st) == 0 && st.st_nlink != 2 ? opendir(folder) : NULL;
	for (const struct dirent *e; dir && children->len < n_most && (e = readdir(dir));)
		if (e->d_type == DT_DIR && !g_str_equal(e->d_name, ".") &&
		    !g_str_equal(e->d_name, ".."))
			g_ptr_array_add(children, g_build_path("/", path, e->d_name, NULL));
	if (dir)
		closedir(dir);
	return children;
}

void meters_tidy(struct meters *m, uint64_t now_ns, unsigned max_descriptors)
{
	m->max_descriptors = max_descriptors;
	GHashTableIter i;
	g_hash_table_iter_init(&i, m->by_path);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct meter *meter = value;
		bool is_open = false;
		for (enum file file = 0; file < N_FILES; file++)
			is_open |= meter->files[file].fd >= 0;
		if (is_open && meter->wanted_ns && meter->wanted_ns + KEEP_OPEN_NS > now_ns &&
		    m->n_descriptors <= max_descriptors)
			continue;
		reset(m, meter);
		g_hash_table_iter_remove(&i);
	}
	disks_tidy(m->disks, now_ns);
}

struct meters *meters_new(struct mounts mounts)
{
	struct meters *m = g_new0(struct meters, 1);
	m->mounts = mounts;
	m->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	m->disks = disks_new(mounts.sys);
	return m;
}

void meters_free(struct meters *m)
{
	if (!m)
		return;
	meters_tidy(m, UINT64_MAX, 0);
	g_hash_table_unref(m->by_path);
	disks_free(m->disks);
	g_free(m);
}

const struct mounts *meters_mounts(const struct meters *m)
{
	return &m->mounts;
}

unsigned allowance_left(struct allowance *a, uint64_t now_ns)
{
	if (now_ns > a->time_ns) {
		double n_earned = (double)(now_ns - a->time_ns) / NSEC_PER_SEC * a->n_per_s;
		a->n_spent = MAX(a->n_spent - n_earned, 0);
		a->time_ns = now_ns;
	}
	return (unsigned)MAX(a->n_most - a->n_spent, 0);
}
