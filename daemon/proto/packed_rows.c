#include "proto/packed_rows.h"

#include <assert.h>

#include "base/buffer.h"

void packed_put_row(struct packed_writer *w, GByteArray *batch, const char *style,
		    const struct packed_cell cells[], size_t n_columns)
{
	assert(n_columns <= PACKED_MAX_COLUMNS);
	struct packed_cell row[1 + PACKED_MAX_COLUMNS];
	row[0] = (struct packed_cell){.text = style};
	memcpy(row + 1, cells, n_columns * sizeof(*cells));

	uint64_t changes = 0;
	for (size_t i = 0; i <= n_columns; i++) {
		const struct packed_cell *now = &row[i], *before = &w->before[i];
		bool has_new_text = now->text != before->text &&
				    strcmp(now->text ?: "", before->text ?: "") != 0;
		changes |= (uint64_t)(now->number != before->number || has_new_text) << i;
	}
	buffer_varint(batch, changes);
	for (; changes; changes &= changes - 1) {
		int i = __builtin_ctzll(changes);
		buffer_svarint(batch, (int64_t)((uint64_t)row[i].number - w->before[i].number));
		buffer_string(batch, row[i].text ?: "");
		w->before[i] = row[i];
	}
}

/* The JSON values in the reader's `cells` that receive a column's number and text. Either may be
 * NULL. */
struct place {
	json_t *number, *text, *list;
	const char *key;
	json_t *cell; /* A reference, which is in `cells` unless the cell is empty. */
	bool is_empty;
	double units; /* For a real, the divisor of the packed number; else 0. */
};

struct packed_reader {
	struct cursor batch;
	json_t *cells;
	size_t n_columns;
	struct place places[1 + PACKED_MAX_COLUMNS];
	struct packed_cell row[1 + PACKED_MAX_COLUMNS];
};

static json_t *make_cell(const char *type, struct place *place)
{
	if (g_str_equal(type, "text"))
		return place->text = json_string("");
	if (g_str_equal(type, "list"))
		return place->list = json_array();
	if (g_str_equal(type, "count") || g_str_equal(type, "time") || g_str_equal(type, "bytes"))
		return place->number = json_integer(0);
	place->number = json_real(0);
	place->units = g_str_equal(type, "seconds") ? 1e9 : 100;
	if (!g_str_equal(type, "bar"))
		return place->number;
	place->text = json_string("");
	return json_pack("{so so}", "percent", place->number, "label", place->text);
}

struct packed_reader *packed_reader_new(const json_t *columns, struct cursor batch)
{
	struct packed_reader *r = g_new(struct packed_reader, 1);
	*r = (struct packed_reader){batch, json_object(), .row = {{.text = ""}}};
	for (; r->n_columns < json_array_size(columns); r->n_columns++) {
		const char *key, *type;
		if (r->n_columns == PACKED_MAX_COLUMNS ||
		    json_unpack(json_array_get(columns, r->n_columns), "{ss ss}", "key", &key,
				"type", &type) < 0 ||
		    json_object_get(r->cells, key)) {
			cursor_fail(&r->batch);
			break;
		}
		struct place *place = &r->places[1 + r->n_columns];
		place->key = key;
		place->cell = make_cell(type, place);
		json_object_set(r->cells, key, place->cell);
	}
	return r;
}

void packed_reader_free(struct packed_reader *r)
{
	if (!r)
		return;
	for (size_t i = 1; i <= r->n_columns; i++)
		json_decref(r->places[i].cell);
	json_decref(r->cells);
	g_free(r);
}

static bool set_list(json_t *list, const char *text)
{
	json_array_clear(list);
	json_auto_t *entries = *text ? json_loads(text, 0, NULL) : NULL;
	return !*text || json_array_extend(list, entries) == 0;
}

static void take_cell(struct packed_reader *r, struct place *place, struct packed_cell *cell)
{
	cell->number = (int64_t)((uint64_t)cell->number + cursor_svarint(&r->batch));
	const char *text = cursor_string(&r->batch);
	if (place->units > 0)
		json_real_set(place->number, (double)cell->number / place->units);
	else if (place->number)
		json_integer_set(place->number, cell->number);
	if (place->text && strcmp(text, cell->text ?: "") != 0 &&
	    json_string_set(place->text, text) < 0)
		cursor_fail(&r->batch);
	if (place->list && !set_list(place->list, text))
		cursor_fail(&r->batch);
	cell->text = text;

	bool is_empty = place->number ? !place->text && *text : place->text && cell->number;
	if (is_empty != place->is_empty)
		json_object_set(r->cells, place->key, is_empty ? json_null() : place->cell);
	place->is_empty = is_empty;
}

json_t *packed_reader_next(struct packed_reader *r, const char **ret_style)
{
	if (!cursor_left(&r->batch))
		return NULL;
	uint64_t changes = cursor_varint(&r->batch);
	if (changes >> (1 + r->n_columns))
		cursor_fail(&r->batch);
	for (; changes && !cursor_failed(&r->batch); changes &= changes - 1)
		take_cell(r, &r->places[__builtin_ctzll(changes)],
			  &r->row[__builtin_ctzll(changes)]);
	*ret_style = r->row[0].text;
	return cursor_failed(&r->batch) ? NULL : r->cells;
}

bool packed_reader_failed(const struct packed_reader *r)
{
	return cursor_failed(&r->batch);
}
