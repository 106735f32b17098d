#include "serve/upstream.h"

#include "base/failure.h"
#include "base/log.h"
#include "proto/exchange.h"
#include "proto/field.h"

#define MAX_CALLS 8
/* This is shorter than Prometheus's default scrape timeout of 10 seconds. */
#define STATUS_TIMEOUT_MS 5000
#define QUERY_TIMEOUT_MS 60000

void upstream_init(struct upstream *u, const char *socket)
{
	u->socket = socket;
	sem_init(&u->turns, 0, MAX_CALLS);
	sem_init(&u->quick_turns, 0, MAX_CALLS);
}

int upstream_status(struct upstream *u, const char *name, json_t **ret, char **ret_error)
{
	TEMP_FAILURE_RETRY(sem_wait(&u->quick_turns));
	int r = exchange_call(u->socket, "Status", json_pack("{ss*}", "name", name),
			      STATUS_TIMEOUT_MS, ret, ret_error);
	sem_post(&u->quick_turns);
	return r;
}

static int take_part(const json_t *part, GString *bytes, char **ret_error)
{
	if (*field_text(part, "warning"))
		log_warning("%s", field_text(part, "warning"));
	gsize size;
	g_autofree guchar *more = g_base64_decode(field_text(part, "bytes"), &size);
	if (bytes->len + size > UPSTREAM_MAX_BYTES)
		return fail_with(ret_error, EFBIG,
				 "The profile has more than %d MiB. Ask for fewer seconds.",
				 UPSTREAM_MAX_BYTES >> 20);
	g_string_append_len(bytes, (const char *)more, (gssize)size);
	return 0;
}

static int query(const char *socket, json_t *question, GString *bytes, json_t **ret,
		 char **ret_error)
{
	auto_free(exchange) x = NULL;
	int r = exchange_start(socket, "Query", question, true, &x, ret_error);
	for (int continues = 1; r == 0 && continues;) {
		json_auto_t *part = NULL;
		continues = exchange_receive(x, QUERY_TIMEOUT_MS, &part, ret_error);
		r = continues < 0 ? continues : bytes ? take_part(part, bytes, ret_error) : 0;
		if (r == 0 && !continues && ret)
			*ret = g_steal_pointer(&part);
	}
	return r;
}

int upstream_query(struct upstream *u, json_t *question, GString *bytes, json_t **ret,
		   char **ret_error)
{
	TEMP_FAILURE_RETRY(sem_wait(&u->turns));
	int r = query(u->socket, question, bytes, ret, ret_error);
	sem_post(&u->turns);
	json_decref(question);
	return r;
}
