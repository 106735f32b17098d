/* Reads and writes the file that stores a target's struct dates. docs/file-format.md gives the
 * bytes. */
#include "base/buffer.h"
#include "store/folder/dates.h"
#include "store/folder/folder.h"
#include "store/sections.h"

#define TAG_CLOCK "CLCK"
#define MAX_CONTENT_BYTES (64U << 10)

static const struct sections_format format = {.magic = "PROFDDAT", .version = 1};

static int decode(struct dates *d, struct cursor *c)
{
	const char *boot_id = cursor_string(c);
	d->now.steady_ns = d->saved_ns = cursor_svarint(c);
	d->now.offset_ns = cursor_svarint(c);
	uint64_t n = cursor_varint(c), first_slot = 0;
	if (cursor_failed(c) || n > DATES_MAX_STRETCHES)
		return -EBADMSG;
	g_strlcpy(d->now.boot_id, boot_id, sizeof(d->now.boot_id));
	for (uint64_t i = 0; i < n; i++) {
		struct dates_stretch s = {.first_slot = cursor_varint(c)};
		s.start_ns = cursor_svarint(c);
		s.offset_ns = cursor_svarint(c);
		uint64_t after = cursor_varint(c), downtime_ns = cursor_varint(c);
		if (cursor_failed(c) || s.first_slot < first_slot || after >= N_DATES_BREAKS ||
		    downtime_ns > INT64_MAX)
			return -EBADMSG;
		s.after = (enum dates_break)after;
		s.downtime_ns = (int64_t)downtime_ns;
		first_slot = s.first_slot;
		g_array_append_val(d->stretches, s);
	}
	return 0;
}

struct dates *dates_read(int dir_fd)
{
	g_autoptr(GBytes) file = NULL;
	g_autoptr(GBytes) content = NULL;
	auto_free(sections) sections = NULL;
	if (folder_read(dir_fd, LAYOUT_DATES_FILE, &file) < 0 ||
	    sections_open(file, &format, &sections) < 0 ||
	    sections_read(sections, TAG_CLOCK, 0, MAX_CONTENT_BYTES, &content) < 0)
		return dates_new();
	auto_free(dates) d = dates_new();
	struct cursor c = cursor_of_bytes(content);
	if (decode(d, &c) < 0)
		return dates_new();
	dates_judge(d);
	return g_steal_pointer(&d);
}

int dates_save(struct dates *d, int dir_fd)
{
	g_autoptr(GByteArray) content = g_byte_array_new();
	buffer_string(content, d->now.boot_id);
	buffer_svarint(content, d->now.steady_ns);
	buffer_svarint(content, d->now.offset_ns);
	buffer_varint(content, d->stretches->len);
	for (guint i = 0; i < d->stretches->len; i++) {
		const struct dates_stretch *s = dates_stretch(d, i);
		buffer_varint(content, s->first_slot);
		buffer_svarint(content, s->start_ns);
		buffer_svarint(content, s->offset_ns);
		buffer_varint(content, s->after);
		buffer_varint(content, (uint64_t)s->downtime_ns);
	}
	GByteArray *file = sections_begin(&format);
	sections_add(file, TAG_CLOCK, content, SECTION_PLAIN);
	g_autoptr(GBytes) bytes = sections_finish(file);
	int r = folder_write(dir_fd, LAYOUT_DATES_FILE, bytes, true);
	if (r < 0)
		return r;
	d->saved_ns = d->now.steady_ns;
	d->changed = false;
	return 0;
}
