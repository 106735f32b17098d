#include "store/symbols/symbols_excerpt.h"

#include "store/symbols/symbols_writer.h"

static int compare_rows(const void *left, const void *right)
{
	const struct symbols_row *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

static void keep_checksums(const struct symbols_checksums *all, const struct symbols_row *row,
			   struct symbols_checksum_set *kept)
{
	symbols_checksum_set_add(kept, row->file, symbols_checksums_find(all, row->file));
	for (const struct symbols_scope *s = row->scope; s; s = s->caller)
		symbols_checksum_set_add(kept, s->call_file,
					 symbols_checksums_find(all, s->call_file));
}

int symbols_excerpt(struct symbols *s, const uint64_t offsets[], size_t n_offsets, GBytes **ret)
{
	/* An offset without a name gets a row too. Otherwise the row before it would cover it. */
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct symbols_row));
	for (size_t i = 0; i < n_offsets; i++) {
		struct symbols_row row;
		if (symbols_find_row(s, offsets[i], &row) != -ERANGE)
			g_array_append_val(rows, row);
	}
	g_array_sort(rows, compare_rows);

	g_autoptr(GByteArray) file = g_byte_array_new();
	auto_free(symbols_writer) w = symbols_writer_new_in_memory(file);
	const struct symbols_row *sorted = (const struct symbols_row *)rows->data;
	for (guint i = 0; i < rows->len; i++)
		if (!i || sorted[i].address != sorted[i - 1].address)
			symbols_writer_add(w, &sorted[i]);

	struct symbols_head head = *symbols_head(s);
	auto_free(symbols_checksum_set) kept = symbols_checksum_set_new();
	for (guint i = 0; i < rows->len; i++)
		keep_checksums(&head.checksums, &sorted[i], kept);
	head.checksums = symbols_checksum_set_list(kept);
	int r = symbols_writer_finish(w, &head);
	if (r == 0)
		*ret = g_byte_array_free_to_bytes(g_steal_pointer(&file));
	return r;
}
