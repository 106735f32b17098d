#include "fleet/push/batch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/failure.h"
#include "base/log.h"
#include "base/os/file.h"
#include "fleet/database/account.h"
#include "fleet/database/tables.h"
#include "proto/exchange.h"
#include "proto/field.h"

#define FULL_BYTES (8 << 20)
/* How many ids of sent stacks and frames are cached, in about 12 MiB. Beyond that the cache is
 * cleared, and they are sent again. */
#define MAX_REMEMBERED 500000

struct sent_key {
	uint64_t id;
	uint32_t day_s;
	GQuark folder;
};

struct batch {
	GByteArray *rows[N_FLEET_TABLES];
	const struct labels *labels;
	uint64_t n_slots;
	struct intern sent;
};

struct batch *batch_new(const struct labels *labels)
{
	struct batch *b = g_new(struct batch, 1);
	*b = (struct batch){.labels = labels, .sent = INTERN_INIT(struct sent_key)};
	for (int i = 0; i < N_FLEET_TABLES; i++)
		b->rows[i] = g_byte_array_new();
	return b;
}

void batch_free(struct batch *b)
{
	if (!b)
		return;
	for (int i = 0; i < N_FLEET_TABLES; i++)
		g_byte_array_unref(b->rows[i]);
	intern_clear(&b->sent);
	g_free(b);
}

/* Appends the bytes of all replies to `records`, and sets *ret to the last reply's parameters. */
static int read_replies(struct exchange *exchange, GByteArray *records, json_t **ret,
			char **ret_error)
{
	for (;;) {
		json_auto_t *part = NULL;
		int r = exchange_receive(exchange, -1, &part, ret_error);
		if (r <= 0) {
			*ret = g_steal_pointer(&part);
			return r;
		}
		if (*field_text(part, "warning"))
			log_warning("%s", field_text(part, "warning"));
		size_t size;
		g_autofree guchar *bytes = g_base64_decode(field_text(part, "bytes"), &size);
		buffer_bytes(records, bytes, size);
	}
}

static int run_query(int folder_fd, const char *folder_name, json_t *range, GByteArray *records,
		     json_t **ret, char **ret_error)
{
	json_auto_t *parameters = json_pack("{ss sO}", "view", FLEET_ROWS_VIEW, "range", range);
	g_autoptr(GByteArray) call = exchange_encode("Query", parameters, true);
	auto_close int call_fd = file_from_memory(call->data, call->len - 1); /* Without the NUL. */
	int ends[2];
	if (call_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail_with(ret_error, errno, "Cannot run profd-query: %s.",
				 g_strerror(errno));
	auto_free(exchange) exchange = exchange_new(ends[0], "Query");
	int fds[] = {call_fd, ends[1], STDERR_FILENO, folder_fd};
	pid_t pid;
	int r = spawn_program((const char *[]){ACCOUNT_QUERY_PROGRAM, folder_name, NULL}, fds,
			      G_N_ELEMENTS(fds), NULL, &pid);
	close(ends[1]);
	if (r < 0)
		return fail_with(ret_error, -r, "Cannot run profd-query: %s.", g_strerror(-r));
	r = read_replies(exchange, records, ret, ret_error);
	kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	if (r != -ENOTCONN)
		return r;
	g_free(*ret_error);
	return fail_with(ret_error, EIO, "profd-query ended before its answer was complete.");
}

/* Adds a slot's row with the two columns that profd-query leaves out, `labels` and `missed_before`,
 * and advances `place` past the slot. */
static void add_slot(struct batch *b, uint64_t number, int64_t start_ns, struct cursor row,
		     struct fleet_place *place)
{
	GByteArray *rows = b->rows[FLEET_SLOTS];
	buffer_bytes(rows, row.at, cursor_left(&row));
	labels_put(b->labels, start_ns, rows);
	buffer_uint(rows, place->sent_start_ns ? number - place->sent_slot - 1 : 0, 8);
	b->n_slots++;
	*place = (struct fleet_place){number + 1, place->n_missed + number - place->next_slot,
				      number, MAX(start_ns, 0)};
}

static void add_share(struct batch *b, int64_t start_ns, struct cursor row)
{
	buffer_bytes(b->rows[FLEET_SHARES], row.at, cursor_left(&row));
	labels_put(b->labels, start_ns, b->rows[FLEET_SHARES]);
}

/* Notes that a row of names goes into the batch. Returns false if it has been sent already. */
static bool mark_sent(struct batch *b, const struct sent_key *key)
{
	uint32_t n_sent = b->sent.n_items;
	return intern_add(&b->sent, key) == n_sent;
}

static void add_records(struct batch *b, const GByteArray *records, GQuark folder,
			struct fleet_place *place)
{
	for (struct cursor in = cursor_make(records->data, records->len); cursor_left(&in);) {
		uint8_t table = cursor_u8(&in);
		uint64_t first = cursor_u64(&in), second = cursor_u64(&in);
		struct cursor row = row_bytes(&in);
		if (table == FLEET_SLOTS)
			add_slot(b, first, (int64_t)second, row, place);
		else if (table == FLEET_SHARES)
			add_share(b, (int64_t)second, row);
		else if (table == FLEET_EXTRAS ||
			 (table < FLEET_SLOTS &&
			  mark_sent(b, &(struct sent_key){first, second, folder})))
			buffer_bytes(b->rows[table], row.at, cursor_left(&row));
	}
}

int batch_add(struct batch *b, int folder_fd, const char *folder_name, uint64_t last_slot,
	      struct fleet_place *place, char **ret_error)
{
	json_auto_t *range = json_pack("{sI sI}", "first_slot", (json_int_t)place->next_slot,
				       "last_slot", (json_int_t)last_slot);
	g_autoptr(GByteArray) records = g_byte_array_new();
	json_auto_t *end = NULL;
	int r = run_query(folder_fd, folder_name, range, records, &end, ret_error);
	if (r < 0)
		return r;

	add_records(b, records, g_quark_from_string(folder_name), place);
	uint64_t next_slot = field_integer(end, "next_slot");
	place->n_missed += next_slot - place->next_slot;
	place->next_slot = next_slot;
	return json_is_true(json_object_get(end, "awaits_names"));
}

bool batch_is_full(const struct batch *b)
{
	return b->rows[FLEET_SLOTS]->len + b->rows[FLEET_STACKS]->len + b->rows[FLEET_EXTRAS]->len +
		       b->rows[FLEET_SHARES]->len >=
	       FULL_BYTES;
}

uint64_t batch_n_slots(const struct batch *b)
{
	return b->n_slots;
}

bool batch_drop_shares(struct batch *b)
{
	bool had_any = b->rows[FLEET_EXTRAS]->len || b->rows[FLEET_SHARES]->len;
	g_byte_array_set_size(b->rows[FLEET_EXTRAS], 0);
	g_byte_array_set_size(b->rows[FLEET_SHARES], 0);
	return had_any;
}

/* The slots go last, so that a reader never sees one whose stacks have not arrived yet. */
int batch_send(struct batch *b, struct clickhouse *c, char **ret_error)
{
	static const enum fleet_table order[N_FLEET_TABLES] = {
		FLEET_FRAMES, FLEET_STACKS, FLEET_EXTRAS, FLEET_SHARES, FLEET_SLOTS};
	static const char *const columns[N_FLEET_TABLES] = {
		[FLEET_EXTRAS] = " (" FLEET_EXTRAS_COLUMNS ")",
		[FLEET_SHARES] = " (" FLEET_SHARES_COLUMNS ")",
	};
	for (int n = 0; n < N_FLEET_TABLES; n++) {
		enum fleet_table i = order[n];
		g_autofree char *sql = g_strdup_printf("INSERT INTO %s%s FORMAT RowBinary",
						       table_names[i], columns[i] ?: "");
		int r = b->rows[i]->len ? clickhouse_run(c, &(struct statement){sql, b->rows[i]},
							 NULL, ret_error)
					: 0;
		if (r < 0)
			return r;
		g_byte_array_unref(b->rows[i]);
		b->rows[i] = g_byte_array_new();
	}
	b->n_slots = 0;
	if (b->sent.n_items > MAX_REMEMBERED)
		intern_clear(&b->sent);
	return 0;
}
