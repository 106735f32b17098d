/* Fuzzes the reader of symbol files. Each input is tried as a whole file, and then as the contents
 * of a file's directory and of one block, which gets past the checksums and the compression. */
#include <assert.h>
#include <zstd.h>

#include "base/buffer.h"
#include "store/symbols/symbols_block.h"

static void check_rows(const struct symbols_row *rows, size_t n_rows)
{
	for (size_t i = 0; i < n_rows; i++) {
		assert(i == 0 || rows[i - 1].address < rows[i].address);
		for (const struct symbols_scope *s = rows[i].scope; s; s = s->caller) {
			assert(s->depth < SYMBOLS_MAX_FRAMES);
			assert(s->depth == (s->caller ? s->caller->depth + 1 : 0));
			assert(s->name && s->file && s->call_file);
		}
	}
}

static void check_file(GBytes *bytes)
{
	auto_free(symbols) s = NULL;
	if (symbols_open(bytes, &s) < 0)
		return;
	const struct symbols_head *head = symbols_head(s);
	assert(!strchr(head->links.debuglink, '/') && !strpbrk(head->package, " ;$`"));
	for (size_t i = 0; i < head->n_segments; i++) {
		struct symbols_location at;
		if (symbols_lookup(s, head->segments[i].offset + head->segments[i].size / 2, &at) ==
		    0)
			assert(at.n_frames > 0 && at.frames[at.n_frames - 1].name);
	}
}

static GBytes *as_directory(const uint8_t *data, size_t size)
{
	GByteArray *file = g_byte_array_new();
	buffer_bytes(file, SYMBOLS_MAGIC, SYMBOLS_MAGIC_BYTES);
	buffer_uint(file, SYMBOLS_VERSION, 4);
	buffer_bytes(file, data, size); /* For the blocks to lie in. */
	g_autofree void *packed = g_malloc(ZSTD_compressBound(size));
	size_t packed_size = ZSTD_compress(packed, ZSTD_compressBound(size), data, size, -5);
	buffer_bytes(file, packed, packed_size);
	buffer_uint(file, packed_size, 4);
	return g_byte_array_free_to_bytes(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) whole = g_bytes_new(data, size);
	g_autoptr(GBytes) directory = as_directory(data, size);
	check_file(whole);
	check_file(directory);

	auto_free(symbols_block) block = NULL;
	if (symbols_block_decode(g_memdup2(data, size), size, 1, &block) == 0)
		check_rows(block->rows, block->n_rows);
	return 0;
}
