#include "fleet/database/clickhouse.h"

#include <curl/curl.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/failure.h"

#define CONNECT_TIMEOUT_S 10L
#define INSERT_TIMEOUT_S 120L
#define QUERY_TIMEOUT_S 600L
#define MAX_ANSWER_BYTES (512 << 20)
#define MAX_REPLICA_DELAY_S "10"
#define MAX_QUOTED_BYTES 400
#define LONG_STATEMENT_BYTES (64 << 10)
#define GZIP_WINDOW_BITS (15 + 16)

/* ClickHouse's error codes. */
#define UNKNOWN_TABLE 60
#define UNKNOWN_DATABASE 81
#define UNKNOWN_USER 192
#define WRONG_PASSWORD 193
#define REQUIRED_PASSWORD 194
#define SOCKET_TIMEOUT 209
#define NETWORK_ERROR 210
#define ALL_CONNECTION_TRIES_FAILED 279
#define ALL_REPLICAS_ARE_STALE 369
#define AUTHENTICATION_FAILED 516

struct clickhouse {
	const struct endpoint *endpoint;
	const char *url;
	CURL *curl;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(curl_mime, curl_mime_free)
typedef struct curl_slist curl_slist;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(curl_slist, curl_slist_free_all)

struct clickhouse *clickhouse_new(const struct endpoint *endpoint, const char *url)
{
	struct clickhouse *c = g_new(struct clickhouse, 1);
	*c = (struct clickhouse){endpoint, url, curl_easy_init()};
	if (!c->curl)
		g_error("Cannot start libcurl");
	return c;
}

void clickhouse_free(struct clickhouse *c)
{
	if (!c)
		return;
	curl_easy_cleanup(c->curl);
	g_free(c);
}

void clickhouse_put_literal(GString *sql, const char *bytes)
{
	g_string_append_c(sql, '\'');
	for (const char *c = bytes; *c; c++)
		if (g_ascii_isalnum(*c) || strchr("-_.=", *c))
			g_string_append_c(sql, *c);
		else
			g_string_append_printf(sql, "\\x%02x", (unsigned char)*c);
	g_string_append_c(sql, '\'');
}

void clickhouse_put_one_of(GString *sql, const char *column, GHashTable *strings)
{
	g_string_append_printf(sql, "%s IN (", column);
	g_autofree const char **list = (const char **)g_hash_table_get_keys_as_array(strings, NULL);
	for (const char **string = list; *string; string++)
		clickhouse_put_literal(g_string_append(sql, string == list ? "" : ", "), *string);
	g_string_append_c(sql, ')');
}

static GBytes *gzip(const GByteArray *bytes)
{
	z_stream z = {.next_in = bytes->data, .avail_in = bytes->len};
	if (deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) !=
	    Z_OK)
		g_error("Cannot start zlib");
	z.avail_out = deflateBound(&z, bytes->len);
	void *data = z.next_out = g_malloc(z.avail_out);
	deflate(&z, Z_FINISH);
	deflateEnd(&z);
	return g_bytes_new_take(data, z.total_out);
}

/* Builds the URL, with the settings that the statement needs. Without wait_end_of_query, or with
 * progress headers, a late error would arrive inside an answer with status 200. Without
 * insert_distributed_sync, an INSERT would succeed while its rows were only queued on this node. */
static char *make_url(const struct clickhouse *c, const struct statement *s)
{
	GString *url = g_string_new(c->url);
	g_string_append(url, "?wait_end_of_query=1&send_progress_in_http_headers=0"
			     "&default_format=RowBinary");
	if (!s->lacks_database)
		g_string_append_printf(url, "&database=%s", c->endpoint->database);
	/* By default a replica that is far behind answers as if it had everything. */
	if (s->reads_slots || s->ids)
		g_string_append(url,
				"&fallback_to_stale_replicas_for_distributed_queries=0"
				"&max_replica_delay_for_distributed_queries=" MAX_REPLICA_DELAY_S);
	if (s->skips_shards)
		g_string_append(url, "&skip_unavailable_shards=1");
	/* Blocks that fit the CPU's cache halve the cost of FINAL on 18.16. */
	if (s->reads_slots)
		g_string_append(url, "&max_block_size=1024");
	/* A statement that lists the hosts of a large fleet is over the default limits. */
	size_t n_bytes = strlen(s->sql);
	if (n_bytes > LONG_STATEMENT_BYTES)
		g_string_append_printf(
			url,
			"&max_query_size=%zu&max_ast_elements=%zu&max_expanded_ast_elements=%zu",
			8 * n_bytes, 8 * n_bytes, 8 * n_bytes);
	if (s->rows)
		g_string_append(url, "&insert_distributed_sync=1");
	if (s->ids)
		g_string_append_printf(url, "&ids_structure=%s&ids_format=RowBinary",
				       s->has_id_pairs ? "stack+UInt64,other+UInt64" : "id+UInt64");
	if (s->rows || s->ids)
		g_string_append_uri_escaped(g_string_append(url, "&query="), s->sql, NULL, FALSE);
	return g_string_free(url, FALSE);
}

static size_t take_answer(char *data, size_t one, size_t size, void *context)
{
	GByteArray *answer = context;
	if (answer->len + size > MAX_ANSWER_BYTES)
		return 0;
	g_byte_array_append(answer, (const uint8_t *)data, size);
	return size;
}

static int fail_for_answer(const struct clickhouse *c, long status, const uint8_t *body,
			   size_t size, char **ret_error)
{
	g_autofree char *text =
		g_strndup(size ? (const char *)body : "", MIN(size, MAX_QUOTED_BYTES));
	g_strstrip(g_strdelimit(text, "\r\n", ' '));
	uint64_t code = g_str_has_prefix(text, "Code: ") ? g_ascii_strtoull(text + 6, NULL, 10) : 0;
	if (status == 401 || code == UNKNOWN_USER || code == WRONG_PASSWORD ||
	    code == REQUIRED_PASSWORD || code == AUTHENTICATION_FAILED)
		return fail_with(ret_error, EACCES, "%s %s", c->url,
				 c->endpoint->user
					 ? "refuses the user or the password."
					 : "wants credentials: a file that holds USER:PASSWORD.");
	/* A shard that lacks the table gives the same error code as one that is down. */
	if (code == UNKNOWN_TABLE || code == UNKNOWN_DATABASE ||
	    (code == ALL_CONNECTION_TRIES_FAILED && strstr(text, "There is no table")))
		return fail_with(
			ret_error, ENOENT,
			"The tables of the database %s are missing from %s, or from another of "
			"its nodes. `profctl fleet init` creates them on each of "
			"fleet.clickhouse.nodes.",
			c->endpoint->database, c->url);
	if (code == ALL_CONNECTION_TRIES_FAILED || code == NETWORK_ERROR ||
	    code == SOCKET_TIMEOUT || code == ALL_REPLICAS_ARE_STALE)
		return fail_with(ret_error, EHOSTDOWN, "%s cannot reach a shard: %s", c->url, text);
	return fail_with(ret_error, EIO, "%s answered with HTTP status %ld: %s", c->url, status,
			 text);
}

static int perform(struct clickhouse *c, GByteArray *answer, char **ret_error)
{
	char detail[CURL_ERROR_SIZE] = "";
	guint start = answer->len;
	curl_easy_setopt(c->curl, CURLOPT_ERRORBUFFER, detail);
	curl_easy_setopt(c->curl, CURLOPT_WRITEFUNCTION, take_answer);
	curl_easy_setopt(c->curl, CURLOPT_WRITEDATA, answer);
	CURLcode code = curl_easy_perform(c->curl);
	long status = 0;
	curl_easy_getinfo(c->curl, CURLINFO_RESPONSE_CODE, &status);
	/* Check the header too: a proxy may have dropped the settings that make the status
	 * reliable. */
	struct curl_header *header;
	bool has_exception = curl_easy_header(c->curl, "X-ClickHouse-Exception-Code", 0,
					      CURLH_HEADER, -1, &header) == CURLHE_OK;
	/* This resets the options, but keeps the connection open. */
	curl_easy_reset(c->curl);

	int r = 0;
	if (code == CURLE_WRITE_ERROR)
		r = fail_with(
			ret_error, EFBIG,
			"The answer has more than %d MiB. Choose a shorter range or fewer hosts.",
			MAX_ANSWER_BYTES >> 20);
	else if (code != CURLE_OK)
		r = fail_with(ret_error, ECONNABORTED, "No answer from %s: %s.", c->url,
			      *detail ? detail : curl_easy_strerror(code));
	else if (status != 200 || has_exception)
		r = fail_for_answer(c, status, answer->len > start ? answer->data + start : NULL,
				    answer->len - start, ret_error);
	if (r < 0)
		g_byte_array_set_size(answer, start);
	return r;
}

const char *clickhouse_database(const struct clickhouse *c)
{
	return c->endpoint->database;
}

int clickhouse_run(struct clickhouse *c, const struct statement *s, GByteArray *answer,
		   char **ret_error)
{
	g_autofree char *url = make_url(c, s);
	curl_easy_setopt(c->curl, CURLOPT_URL, url);
	curl_easy_setopt(c->curl, CURLOPT_USERAGENT, "profd/" PROFD_VERSION);
	curl_easy_setopt(c->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(c->curl, CURLOPT_TIMEOUT, s->rows ? INSERT_TIMEOUT_S : QUERY_TIMEOUT_S);
	curl_easy_setopt(c->curl, CURLOPT_USERNAME, c->endpoint->user);
	curl_easy_setopt(c->curl, CURLOPT_PASSWORD, c->endpoint->password);
	if (c->endpoint->ca_path)
		curl_easy_setopt(c->curl, CURLOPT_CAINFO, c->endpoint->ca_path);

	g_autoptr(curl_slist) headers = curl_slist_append(NULL, "Expect:");
	g_autoptr(curl_mime) form = s->ids ? curl_mime_init(c->curl) : NULL;
	g_autoptr(GBytes) body =
		s->rows ? gzip(s->rows) : g_bytes_new_static(s->sql, strlen(s->sql));
	if (s->rows)
		headers = curl_slist_append(headers, "Content-Encoding: gzip");
	if (form) {
		curl_mimepart *part = curl_mime_addpart(form);
		curl_mime_name(part, "ids");
		curl_mime_filename(part, "ids");
		curl_mime_data(part, s->ids->data, s->ids->len * sizeof(uint64_t));
		curl_easy_setopt(c->curl, CURLOPT_MIMEPOST, form);
	} else {
		headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
		curl_easy_setopt(c->curl, CURLOPT_POSTFIELDSIZE, (long)g_bytes_get_size(body));
		curl_easy_setopt(c->curl, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
	}
	curl_easy_setopt(c->curl, CURLOPT_HTTPHEADER, headers);

	g_autoptr(GByteArray) unwanted = g_byte_array_new();
	int r = perform(c, answer ?: unwanted, ret_error);
	/* ClickHouse answers an INSERT with an empty body. Some other web server might accept any
	 * rows with status 200, and they would be lost. */
	if (r == 0 && unwanted->len && s->rows)
		return fail_with(ret_error, EPROTO, "%s does not answer as ClickHouse does.",
				 c->url);
	return r;
}

int clickhouse_runf(struct clickhouse *c, GByteArray *answer, char **ret_error, const char *format,
		    ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *sql = g_strdup_vprintf(format, args);
	va_end(args);
	return clickhouse_run(c, &(struct statement){sql}, answer, ret_error);
}

int clickhouse_ask_number(struct clickhouse *c, uint64_t *ret, char **ret_error, const char *format,
			  ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *sql = g_strdup_vprintf(format, args);
	va_end(args);
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = clickhouse_run(c, &(struct statement){sql, .lacks_database = true}, answer,
			       ret_error);
	struct cursor in = cursor_make(answer->data, answer->len);
	*ret = cursor_u64(&in);
	if (r == 0 && (cursor_failed(&in) || cursor_left(&in)))
		return fail_with(
			ret_error, EPROTO,
			"The server does not answer as ClickHouse does. Check the URL: its HTTP "
			"port is 8123 by default.");
	return r;
}
