/* Opening a file decompresses only its directory. A block is decompressed when an address in it is
 * first looked up. It is never evicted, because callers hold pointers to its strings. */
#include "store/symbols/symbols.h"

#include <zstd.h>

#include "base/cursor.h"
#include "store/symbols/symbols_block.h"

struct block_entry {
	uint64_t address; /* The address of the block's first row. */
	const void *data;
	size_t size;
	struct symbols_block *decoded;
	bool damaged;
};

struct symbols {
	GBytes *bytes;
	char *directory; /* The head's strings point into this. */
	struct symbols_head head;
	struct symbols_info info;
	struct block_entry *blocks;
	size_t n_blocks;
};

static int inflate_frame(const void *data, size_t size, size_t max_size, char **ret,
			 size_t *ret_size)
{
	/* zstd's special values for "unknown" and "error" exceed the limit too. */
	unsigned long long inflated_size = ZSTD_getFrameContentSize(data, size);
	if (inflated_size == 0 || inflated_size > max_size)
		return -EBADMSG;
	g_autofree char *inflated = g_malloc(inflated_size);
	if (ZSTD_decompress(inflated, inflated_size, data, size) != inflated_size)
		return -EBADMSG;
	*ret = g_steal_pointer(&inflated);
	*ret_size = inflated_size;
	return 0;
}

static void read_info(struct symbols_head *head, struct cursor *c)
{
	head->flags = cursor_varint(c);
	head->path = cursor_string(c);
	const char *package = cursor_string(c);
	/* A profiled program can choose this name, and it ends up in a shell command that users
	 * paste. So only plain names are accepted. */
	bool is_plain = g_ascii_isalnum(*package) &&
			!package[strspn(package, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._")];
	head->package = is_plain ? package : "";
	head->built_ns = cursor_left(c) ? cursor_svarint(c) : 0;
}

static void read_checksums(struct symbols_checksums *all, struct cursor *c)
{
	uint64_t n = cursor_varint(c);
	if (n > SYMBOLS_MAX_CHECKSUMS)
		cursor_fail(c);
	else
		*all = (struct symbols_checksums){cursor_bytes(c, n * sizeof(*all->entries)), n};
}

static void read_segments(struct symbols_head *head, struct cursor *c)
{
	uint64_t n = cursor_varint(c);
	if (n > SYMBOLS_MAX_SEGMENTS) {
		cursor_fail(c);
		return;
	}
	head->n_segments = n;
	for (size_t i = 0; i < n; i++) {
		head->segments[i].offset = cursor_varint(c);
		head->segments[i].size = cursor_varint(c);
		head->segments[i].address = cursor_varint(c);
	}
}

static void read_blocks(struct symbols *s, struct cursor *c, struct cursor *body)
{
	uint64_t n = cursor_varint(c);
	if (s->blocks || n > cursor_left(c) / 2 || n > SYMBOLS_MAX_BLOCKS) {
		cursor_fail(c);
		return;
	}
	s->blocks = g_new0(struct block_entry, n);
	s->n_blocks = n;
	uint64_t address = 0;
	for (size_t i = 0; i < n; i++) {
		if (!g_uint64_checked_add(&address, address, cursor_varint(c)))
			cursor_fail(c);
		s->blocks[i].address = address;
		s->blocks[i].size = cursor_varint(c);
		s->blocks[i].data = cursor_bytes(body, s->blocks[i].size);
	}
}

static int read_directory(struct symbols *s, struct cursor directory, struct cursor body)
{
	while (cursor_left(&directory) > 0) {
		uint64_t tag = cursor_varint(&directory), size = cursor_varint(&directory);
		const void *data = cursor_bytes(&directory, size);
		if (cursor_failed(&directory))
			return -EBADMSG;

		struct cursor record = cursor_make(data, size);
		if (tag == SYMBOLS_TAG_INFO)
			read_info(&s->head, &record);
		else if (tag == SYMBOLS_TAG_LINKS)
			symbols_links_decode(&record, &s->head.links);
		else if (tag == SYMBOLS_TAG_SEGMENTS)
			read_segments(&s->head, &record);
		else if (tag == SYMBOLS_TAG_BLOCKS)
			read_blocks(s, &record, &body);
		else if (tag == SYMBOLS_TAG_CHECKSUMS)
			read_checksums(&s->head.checksums, &record);
		else if (tag == SYMBOLS_TAG_MISSING_UNITS)
			s->head.n_missing_units = cursor_varint(&record);
		if (cursor_failed(&record) || cursor_failed(&body))
			return -EBADMSG;
	}
	return s->head.path ? 0 : -EBADMSG;
}

int symbols_open(GBytes *bytes, struct symbols **ret)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(bytes, &size);
	if (size < SYMBOLS_HEADER_BYTES + SYMBOLS_TRAILER_BYTES ||
	    memcmp(data, SYMBOLS_MAGIC, SYMBOLS_MAGIC_BYTES) != 0)
		return -EBADMSG;
	struct cursor c = cursor_make(data + SYMBOLS_MAGIC_BYTES, size - SYMBOLS_MAGIC_BYTES);
	uint32_t version = cursor_u32(&c);
	if (version != SYMBOLS_VERSION)
		return version > SYMBOLS_VERSION ? -EPROTONOSUPPORT : -EBADMSG;

	struct cursor trailer =
		cursor_make(data + size - SYMBOLS_TRAILER_BYTES, SYMBOLS_TRAILER_BYTES);
	size_t packed_size = cursor_u32(&trailer),
	       between = cursor_left(&c) - SYMBOLS_TRAILER_BYTES;
	if (packed_size > between)
		return -EBADMSG;
	struct cursor body = cursor_make(c.at, between - packed_size);

	auto_free(symbols) s = g_new0(struct symbols, 1);
	s->bytes = g_bytes_ref(bytes);
	size_t directory_size;
	int r = inflate_frame(body.end, packed_size, SYMBOLS_MAX_DIRECTORY_BYTES, &s->directory,
			      &directory_size);
	if (r == 0)
		r = read_directory(s, cursor_make(s->directory, directory_size), body);
	if (r < 0)
		return r;
	s->info = (struct symbols_info){
		.path = s->head.path,
		.build_id = s->head.links.build_id,
		.package = s->head.package,
		.has_symtab = s->head.flags & SYMBOLS_HAS_SYMTAB,
		.has_lines = s->head.flags & SYMBOLS_HAS_LINES,
		.lacks_split_units = s->head.n_missing_units > 0,
		.built_ns = s->head.built_ns,
	};
	*ret = g_steal_pointer(&s);
	return 0;
}

int symbols_open_fd(int fd, struct symbols **ret)
{
	g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	if (!map)
		return -EIO;
	g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(map);
	return symbols_open(bytes, ret);
}

void symbols_free(struct symbols *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < s->n_blocks; i++)
		symbols_block_free(s->blocks[i].decoded);
	g_free(s->blocks);
	g_free(s->directory);
	g_bytes_unref(s->bytes);
	g_free(s);
}

const struct symbols_info *symbols_info(const struct symbols *s)
{
	return &s->info;
}

const struct symbols_head *symbols_head(const struct symbols *s)
{
	return &s->head;
}

size_t symbols_n_blocks(const struct symbols *s)
{
	return s->n_blocks;
}

int symbols_rows(struct symbols *s, size_t block, const struct symbols_row **ret, size_t *ret_n)
{
	struct block_entry *entry = &s->blocks[block];
	if (!entry->decoded && !entry->damaged) {
		char *bytes;
		size_t size;
		entry->damaged =
			inflate_frame(entry->data, entry->size, SYMBOLS_MAX_BLOCK_BYTES, &bytes,
				      &size) < 0 ||
			symbols_block_decode(bytes, size, entry->address, &entry->decoded) < 0;
	}
	if (!entry->decoded)
		return -EBADMSG;
	*ret = entry->decoded->rows;
	*ret_n = entry->decoded->n_rows;
	return 0;
}

/* Returns the number of items whose address is at most `address`. Each item begins with its
 * address, and the items are sorted by it. */
static size_t count_up_to(uint64_t address, const void *items, size_t n_items, size_t item_size)
{
	size_t low = 0, high = n_items;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool find_address(const struct symbols_head *head, uint64_t offset, uint64_t *ret)
{
	uint32_t variant = symbols_variant_of(offset);
	offset = symbols_without_variant(offset);
	for (size_t i = 0; i < head->n_segments; i++) {
		const struct symbols_segment *segment = &head->segments[i];
		if (offset >= segment->offset && offset - segment->offset < segment->size) {
			*ret = symbols_in_variant(segment->address + (offset - segment->offset),
						  variant);
			return true;
		}
	}
	return false;
}

static void describe_row(const struct symbols_row *row, uint64_t address,
			 struct symbols_location *ret)
{
	const struct symbols_scope unknown = {.name = "", .file = "", .entry = address};
	const struct symbols_scope *scope = row->scope ? row->scope : &unknown;
	ret->address = address;
	ret->function_address = scope->entry;
	ret->n_frames = scope->depth + 1;

	const char *file = row->file;
	uint32_t line = row->line;
	for (; scope; scope = scope->caller) {
		ret->frames[scope->depth] = (struct symbols_frame){
			.name = scope->name,
			.file = file,
			.line = line,
			.function_file = scope->file,
			.first_line = scope->first_line,
		};
		file = scope->call_file;
		line = scope->call_line;
	}
}

int symbols_find_row(struct symbols *s, uint64_t offset, struct symbols_row *ret)
{
	*ret = (struct symbols_row){.address = offset, .file = ""};
	if (!find_address(&s->head, offset, &ret->address))
		return -ERANGE;
	uint64_t address = ret->address;
	size_t n_before = count_up_to(address, s->blocks, s->n_blocks, sizeof(*s->blocks));
	if (n_before == 0)
		return 0;
	const struct symbols_row *rows;
	size_t n_rows;
	int r = symbols_rows(s, n_before - 1, &rows, &n_rows);
	if (r < 0)
		return r;
	*ret = rows[count_up_to(address, rows, n_rows, sizeof(*rows)) - 1];
	ret->address = address;
	return 0;
}

int symbols_lookup(struct symbols *s, uint64_t offset, struct symbols_location *ret)
{
	struct symbols_row row;
	int r = symbols_find_row(s, offset, &row);
	if (r < 0 && r != -ERANGE)
		return r;
	describe_row(&row, row.address - (offset - symbols_without_variant(offset)), ret);
	for (struct symbols_frame *f = ret->frames; f < ret->frames + ret->n_frames; f++)
		f->checksum = symbols_checksums_find(&s->head.checksums, f->file);
	return 0;
}

uint64_t symbols_callee(struct symbols *s, uint64_t offset)
{
	struct symbols_row row;
	symbols_find_row(s, offset, &row);
	return row.callee;
}

static bool is_in_function(struct symbols *s, uint64_t offset, uint64_t entry)
{
	struct symbols_row row;
	symbols_find_row(s, offset, &row);
	return row.scope && row.scope->entry == entry;
}

uint64_t symbols_enter(struct symbols *s, uint64_t callee, uint64_t offset)
{
	uint64_t entry = symbols_without_variant(callee);
	uint64_t entered = symbols_in_variant(offset, symbols_variant_of(callee));
	bool is_inside = !symbols_variant_of(offset) && is_in_function(s, offset, entry) &&
			 is_in_function(s, entered, entry);
	return is_inside ? entered : offset;
}
