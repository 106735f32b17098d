#include "service/source/vitals/disks.h"

#include <glib.h>
#include <linux/major.h>

#include "base/clock.h"

#define FORGET_NS (60 * NSEC_PER_SEC)

struct disks {
	const char *sys;
	GHashTable *is_stacked; /* By "MAJOR:MINOR". */
	uint64_t forgotten_ns;
};

struct disks *disks_new(const char *sys)
{
	struct disks *d = g_new(struct disks, 1);
	*d = (struct disks){sys, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
	return d;
}

void disks_free(struct disks *d)
{
	g_hash_table_unref(d->is_stacked);
	g_free(d);
}

static bool is_stacked(struct disks *d, const char *device)
{
	gpointer answer;
	if (g_hash_table_lookup_extended(d->is_stacked, device, NULL, &answer))
		return answer;
	g_autofree char *folder = g_strdup_printf("%s/dev/block/%s/slaves", d->sys, device);
	g_autoptr(GDir) beneath = g_dir_open(folder, 0, NULL);
	bool stacked = g_ascii_strtoull(device, NULL, 10) == LOOP_MAJOR ||
		       (beneath && g_dir_read_name(beneath));
	g_hash_table_insert(d->is_stacked, g_strdup(device), GINT_TO_POINTER(stacked));
	return stacked;
}

static uint64_t field(const char *line, const char *key)
{
	const char *at = strstr(line, key);
	return at ? g_ascii_strtoull(at + strlen(key), NULL, 10) : 0;
}

void disks_add_up(struct disks *d, char *text, struct counters *totals)
{
	uint64_t n_read = 0, n_written = 0;
	for (char *line; (line = strsep(&text, "\n"));) {
		/* Some kernels print a device without statistics and no newline after it, so the
		 * device is the word just before the numbers. */
		char *numbers = strstr(line, " rbytes=");
		if (!numbers)
			continue;
		*numbers++ = '\0';
		const char *space = strrchr(line, ' ');
		if (is_stacked(d, space ? space + 1 : line))
			continue;
		n_read += field(numbers, "rbytes=");
		n_written += field(numbers, "wbytes=");
	}
	counters_set(totals, COUNTER_DISK_READ, n_read);
	counters_set(totals, COUNTER_DISK_WRITTEN, n_written);
}

void disks_tidy(struct disks *d, uint64_t now_ns)
{
	if (now_ns - d->forgotten_ns < FORGET_NS)
		return;
	g_hash_table_remove_all(d->is_stacked);
	d->forgotten_ns = now_ns;
}
