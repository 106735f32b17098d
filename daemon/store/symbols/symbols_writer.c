#include "store/symbols/symbols_writer.h"

#include <zstd.h>

#include "base/buffer.h"
#include "base/os/file.h"
#include "store/symbols/symbols_block.h"

/* Larger blocks repeat fewer names. Smaller blocks make the first lookup of an address faster. */
#define BLOCK_BYTES (96u << 10)
#define COMPRESSION_LEVEL 6

struct symbols_writer {
	int fd;
	GByteArray *memory; /* If this is not NULL, output goes here instead of to `fd`. */
	int error;
	ZSTD_CCtx *zstd;
	struct symbols_encoder *block; /* The block that is being filled, or NULL. */
	uint64_t block_address;        /* The first address of the latest block. */
	GByteArray *index;
	size_t n_blocks;
};

static void put_bytes(struct symbols_writer *w, const void *data, size_t size)
{
	if (w->error < 0)
		return;
	if (w->memory)
		buffer_bytes(w->memory, data, size);
	else
		w->error = file_write_all(w->fd, data, size);
}

static void put_u32(struct symbols_writer *w, uint32_t value)
{
	value = htole32(value);
	put_bytes(w, &value, sizeof(value));
}

/* Writes the bytes as one zstd frame, and returns the compressed size. */
static size_t put_frame(struct symbols_writer *w, const GByteArray *plain)
{
	size_t room = ZSTD_compressBound(plain->len);
	g_autofree void *packed = g_malloc(room);
	size_t size = ZSTD_compress2(w->zstd, packed, room, plain->data, plain->len);
	if (ZSTD_isError(size))
		w->error = -ENOMEM;
	put_bytes(w, packed, size);
	return size;
}

static struct symbols_writer *begin(int fd, GByteArray *memory)
{
	struct symbols_writer *w = g_new0(struct symbols_writer, 1);
	w->fd = fd;
	w->memory = memory;
	w->index = g_byte_array_new();
	w->zstd = ZSTD_createCCtx();
	if (!w->zstd)
		g_error("out of memory");
	ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_checksumFlag, 1);
	put_bytes(w, SYMBOLS_MAGIC, SYMBOLS_MAGIC_BYTES);
	put_u32(w, SYMBOLS_VERSION);
	return w;
}

struct symbols_writer *symbols_writer_new(int fd)
{
	return begin(fd, NULL);
}

struct symbols_writer *symbols_writer_new_in_memory(GByteArray *file)
{
	return begin(-1, file);
}

void symbols_writer_free(struct symbols_writer *w)
{
	if (!w)
		return;
	symbols_encoder_free(w->block);
	ZSTD_freeCCtx(w->zstd);
	g_byte_array_unref(w->index);
	g_free(w);
}

static void close_block(struct symbols_writer *w)
{
	g_autoptr(GByteArray) plain = symbols_encoder_finish(w->block);
	buffer_varint(w->index, put_frame(w, plain));
	g_clear_pointer(&w->block, symbols_encoder_free);
	if (++w->n_blocks > SYMBOLS_MAX_BLOCKS)
		w->error = -EFBIG;
}

void symbols_writer_add(struct symbols_writer *w, const struct symbols_row *row)
{
	if (w->error < 0)
		return;
	if (!w->block) {
		w->block = symbols_encoder_new(row->address);
		buffer_varint(w->index, row->address - w->block_address);
		w->block_address = row->address;
	}
	symbols_encoder_add(w->block, row);
	if (symbols_encoder_bytes(w->block) >= BLOCK_BYTES)
		close_block(w);
}

/* Moves `record` into the directory. */
static void add_record(GByteArray *directory, enum symbols_tag tag, GByteArray *record)
{
	buffer_varint(directory, tag);
	buffer_varint(directory, record->len);
	buffer_bytes(directory, record->data, record->len);
	g_byte_array_set_size(record, 0);
}

int symbols_writer_finish(struct symbols_writer *w, const struct symbols_head *head)
{
	if (w->block)
		close_block(w);

	g_autoptr(GByteArray) directory = g_byte_array_new();
	g_autoptr(GByteArray) record = g_byte_array_new();
	buffer_varint(record, head->flags);
	buffer_string(record, head->path);
	buffer_string(record, head->package);
	if (head->built_ns)
		buffer_svarint(record, head->built_ns);
	add_record(directory, SYMBOLS_TAG_INFO, record);

	symbols_links_encode(&head->links, record);
	add_record(directory, SYMBOLS_TAG_LINKS, record);

	buffer_varint(record, head->n_segments);
	for (size_t i = 0; i < head->n_segments; i++) {
		buffer_varint(record, head->segments[i].offset);
		buffer_varint(record, head->segments[i].size);
		buffer_varint(record, head->segments[i].address);
	}
	add_record(directory, SYMBOLS_TAG_SEGMENTS, record);

	buffer_varint(record, w->n_blocks);
	buffer_bytes(record, w->index->data, w->index->len);
	add_record(directory, SYMBOLS_TAG_BLOCKS, record);

	if (head->checksums.n_entries) {
		buffer_varint(record, head->checksums.n_entries);
		buffer_bytes(record, head->checksums.entries,
			     head->checksums.n_entries * sizeof(struct symbols_checksum));
		add_record(directory, SYMBOLS_TAG_CHECKSUMS, record);
	}

	if (head->n_missing_units) {
		buffer_varint(record, head->n_missing_units);
		add_record(directory, SYMBOLS_TAG_MISSING_UNITS, record);
	}

	put_u32(w, (uint32_t)put_frame(w, directory));
	return w->error;
}
