/* The file's header holds a checksum of all section headers. Without it, a file cut between two
 * sections would look whole, and a damaged tag would look like one from a later version. */
#include "store/sections.h"

#include <assert.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/buffer.h"

#define MAGIC_SIZE 8
#define TAG_SIZE 4
#define HEADERS_CRC_OFFSET 12
#define FILE_HEADER_SIZE 16
#define SECTION_HEADER_SIZE 16
/* Below this size, zstd's framing costs more than compression saves. */
#define MIN_COMPRESSED_SIZE 64

struct section {
	const uint8_t *header; /* Starts with the tag. */
	const uint8_t *stored;
	uint32_t stored_size;
	uint32_t inflated_size; /* 0 if the content is not compressed. */
	uint32_t crc;
};

struct sections {
	uint32_t version;
	GBytes *bytes;
	GArray *list; /* struct section */
};

static uint32_t checksum(uint32_t so_far, const void *data, size_t size)
{
	return size ? (uint32_t)crc32_z(so_far, data, size) : so_far;
}

GByteArray *sections_begin(const struct sections_format *format)
{
	assert(strlen(format->magic) == MAGIC_SIZE);
	GByteArray *file = g_byte_array_new();
	buffer_bytes(file, format->magic, MAGIC_SIZE);
	buffer_uint(file, format->version, 4);
	buffer_uint(file, 0, 4);
	return file;
}

static void checksum_header(GByteArray *file, const uint8_t *header)
{
	uint32_t crc;
	memcpy(&crc, file->data + HEADERS_CRC_OFFSET, sizeof(crc));
	crc = htole32(checksum(le32toh(crc), header, SECTION_HEADER_SIZE));
	memcpy(file->data + HEADERS_CRC_OFFSET, &crc, sizeof(crc));
}

void sections_add(GByteArray *file, const char *tag, const GByteArray *content, int level)
{
	assert(strlen(tag) == TAG_SIZE);
	const void *stored = content->data;
	size_t stored_size = content->len, inflated_size = 0;

	g_autofree void *compressed = NULL;
	if (level != SECTION_PLAIN && content->len >= MIN_COMPRESSED_SIZE) {
		/* The one-shot call sizes zstd's context to the input, and frees it afterwards. */
		size_t room = content->len - 1;
		compressed = g_malloc(room);
		size_t size = ZSTD_compress(compressed, room, content->data, content->len, level);
		if (!ZSTD_isError(size)) {
			stored = compressed;
			stored_size = size;
			inflated_size = content->len;
		}
	}

	buffer_bytes(file, tag, TAG_SIZE);
	buffer_uint(file, stored_size, 4);
	buffer_uint(file, inflated_size, 4);
	buffer_uint(file, checksum(0, stored, stored_size), 4);
	checksum_header(file, file->data + file->len - SECTION_HEADER_SIZE);
	buffer_bytes(file, stored, stored_size);
}

GBytes *sections_finish(GByteArray *file)
{
	return g_byte_array_free_to_bytes(file);
}

static struct section take_header(struct cursor *c)
{
	struct section section = {.header = cursor_bytes(c, TAG_SIZE)};
	section.stored_size = cursor_u32(c);
	section.inflated_size = cursor_u32(c);
	section.crc = cursor_u32(c);
	return section;
}

static int take_version(struct cursor *c, const struct sections_format *format, uint32_t *ret)
{
	const void *magic = cursor_bytes(c, MAGIC_SIZE);
	*ret = cursor_u32(c);
	if (!magic || memcmp(magic, format->magic, MAGIC_SIZE) != 0 || *ret == 0)
		return -EBADMSG;
	return *ret > format->version ? -EPROTONOSUPPORT : 0;
}

int sections_open(GBytes *bytes, const struct sections_format *format, struct sections **ret)
{
	struct cursor c = cursor_of_bytes(bytes);
	uint32_t version;
	int r = take_version(&c, format, &version);
	if (r < 0)
		return r;

	uint32_t expected_crc = cursor_u32(&c), crc = 0;
	g_autoptr(GArray) list = g_array_sized_new(FALSE, FALSE, sizeof(struct section), 4);
	while (cursor_left(&c)) {
		struct section section = take_header(&c);
		section.stored = cursor_bytes(&c, section.stored_size);
		if (cursor_failed(&c))
			break;
		crc = checksum(crc, section.header, SECTION_HEADER_SIZE);
		g_array_append_val(list, section);
	}
	if (cursor_failed(&c) || crc != expected_crc)
		return -EBADMSG;

	*ret = g_new(struct sections, 1);
	**ret = (struct sections){
		.version = version, .bytes = g_bytes_ref(bytes), .list = g_steal_pointer(&list)};
	return 0;
}

void sections_free(struct sections *s)
{
	if (!s)
		return;
	g_bytes_unref(s->bytes);
	g_array_unref(s->list);
	g_free(s);
}

uint32_t sections_version(const struct sections *s)
{
	return s->version;
}

size_t sections_count(const struct sections *s, const char *tag)
{
	size_t n = 0;
	for (guint i = 0; i < s->list->len; i++)
		n += memcmp(g_array_index(s->list, struct section, i).header, tag, TAG_SIZE) == 0;
	return n;
}

bool sections_intact(const struct sections *s, const char *tag)
{
	for (guint i = 0; i < s->list->len; i++) {
		const struct section *section = &g_array_index(s->list, struct section, i);
		if (memcmp(section->header, tag, TAG_SIZE) == 0 &&
		    checksum(0, section->stored, section->stored_size) != section->crc)
			return false;
	}
	return true;
}

static const struct section *find_section(const struct sections *s, const char *tag, size_t nth)
{
	for (guint i = 0; i < s->list->len; i++) {
		const struct section *section = &g_array_index(s->list, struct section, i);
		if (memcmp(section->header, tag, TAG_SIZE) == 0 && nth-- == 0)
			return section;
	}
	return NULL;
}

int sections_read(const struct sections *s, const char *tag, size_t nth, size_t max_size,
		  GBytes **ret)
{
	const struct section *section = find_section(s, tag, nth);
	if (!section || MAX(section->stored_size, section->inflated_size) > max_size ||
	    checksum(0, section->stored, section->stored_size) != section->crc)
		return -EBADMSG;

	if (!section->inflated_size) {
		const uint8_t *start = g_bytes_get_data(s->bytes, NULL);
		*ret = g_bytes_new_from_bytes(s->bytes, (size_t)(section->stored - start),
					      section->stored_size);
		return 0;
	}

	size_t size = section->inflated_size;
	g_autofree void *content = g_malloc(size);
	if (ZSTD_decompress(content, size, section->stored, section->stored_size) != size)
		return -EBADMSG;
	*ret = g_bytes_new_take(g_steal_pointer(&content), size);
	return 0;
}

int sections_read_first(int fd, const struct sections_format *format, const char *tag,
			size_t max_size, GBytes **ret)
{
	uint8_t start[FILE_HEADER_SIZE + SECTION_HEADER_SIZE];
	ssize_t n = pread(fd, start, sizeof(start), 0);
	if (n < 0)
		return -errno;
	struct cursor c = cursor_make(start, (size_t)n);
	int r = take_version(&c, format, &(uint32_t){0});
	if (r < 0)
		return r;
	cursor_u32(&c); /* The checksum of all headers. */
	struct section section = take_header(&c);
	if (cursor_failed(&c))
		return -EBADMSG;
	if (memcmp(section.header, tag, TAG_SIZE) != 0 || section.inflated_size)
		return -ENODATA;
	if (section.stored_size > max_size)
		return -EBADMSG;

	g_autofree void *content = g_malloc(section.stored_size);
	n = pread(fd, content, section.stored_size, sizeof(start));
	if (n < 0)
		return -errno;
	if (n != section.stored_size || checksum(0, content, section.stored_size) != section.crc)
		return -EBADMSG;
	*ret = g_bytes_new_take(g_steal_pointer(&content), section.stored_size);
	return 0;
}
