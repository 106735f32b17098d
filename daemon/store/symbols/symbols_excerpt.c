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

/* Adds the rows of those offsets in a folded function's code, in the variant of `callee`. */
static void add_variant(struct symbols *s, uint64_t callee, const GArray *offsets, GArray *rows)
{
	for (guint i = 0; offsets && i < offsets->len; i++) {
		uint64_t offset = g_array_index(offsets, uint64_t, i);
		struct symbols_row row;
		if (symbols_find_row(s, symbols_in_variant(offset, symbols_variant_of(callee)),
				     &row) != -ERANGE)
			g_array_append_val(rows, row);
	}
}

static void note_offset(GHashTable *by_entry, uint64_t entry, uint64_t offset)
{
	GArray *offsets = g_hash_table_lookup(by_entry, GSIZE_TO_POINTER(entry));
	if (!offsets) {
		offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		g_hash_table_insert(by_entry, GSIZE_TO_POINTER(entry), offsets);
	}
	g_array_append_val(offsets, offset);
}

static GArray *find_rows(struct symbols *s, const uint64_t offsets[], size_t n_offsets)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct symbols_row));
	g_autoptr(GHashTable) by_entry =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	for (size_t i = 0; i < n_offsets; i++) {
		/* An offset without a name gets a row too. Otherwise the row before it would cover
		 * it. */
		struct symbols_row row;
		if (symbols_find_row(s, offsets[i], &row) == -ERANGE)
			continue;
		g_array_append_val(rows, row);
		if (row.scope)
			note_offset(by_entry, row.scope->entry, offsets[i]);
	}
	/* The rows that this adds may be calls of further variants. */
	g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < rows->len; i++) {
		uint64_t callee = g_array_index(rows, struct symbols_row, i).callee;
		gpointer entry = GSIZE_TO_POINTER(symbols_without_variant(callee));
		if (callee && g_hash_table_add(callees, GSIZE_TO_POINTER(callee)))
			add_variant(s, callee, g_hash_table_lookup(by_entry, entry), rows);
	}
	return rows;
}

int symbols_excerpt(struct symbols *s, const uint64_t offsets[], size_t n_offsets, GBytes **ret)
{
	g_autoptr(GArray) rows = find_rows(s, offsets, n_offsets);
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
