/* Fuzzes the list of a saved file. Each input is tried as a whole file, and then as one history's
 * record, which gets past the checksums. */
#include <assert.h>

#include "base/buffer.h"
#include "store/folder/saved.h"
#include "store/sections.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(GBytes *file)
{
	g_autoptr(GPtrArray) histories = NULL;
	if (saved_open(file, &histories) < 0)
		return;
	for (guint i = 0; i < histories->len; i++) {
		const struct saved_history *h = histories->pdata[i];
		assert(saved_n_entries(h) > 0);
		for (size_t e = 0; e < saved_n_entries(h); e++) {
			assert(!e ||
			       saved_entry(h, e - 1)->last_slot < saved_entry(h, e)->first_slot);
			auto_free(pack) pack = NULL;
			saved_read(h, e, &pack);
		}
		g_autoptr(GBytes) symbols = NULL;
		if (saved_read_symbols(h, &(struct object_id){{0}}, &symbols) == 0)
			g_bytes_hash(symbols); /* Reads every byte. */
	}
}

static GBytes *wrap(const uint8_t *data, size_t size)
{
	g_autoptr(GByteArray) record = g_byte_array_new();
	buffer_bytes(record, data, size);
	g_autoptr(GByteArray) list = sections_begin(&(struct sections_format){"PROFDLST", 1});
	sections_add(list, "HIST", record, SECTION_PLAIN);

	GByteArray *file = g_byte_array_new();
	buffer_bytes(file, "PROFDSAV\1\0\0\0", 12);
	buffer_bytes(file, data, size);
	buffer_bytes(file, list->data, list->len);
	buffer_uint(file, list->len, 4);
	return g_byte_array_free_to_bytes(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) whole = g_bytes_new(data, size);
	g_autoptr(GBytes) wrapped = wrap(data, size);
	check(whole);
	check(wrapped);
	return 0;
}
