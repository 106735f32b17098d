/* Fuzzes the reports on what ClickHouse has added up. The input is a merge, as profd-fleet hands it
 * to profd-query: nearly all of it is the server's own bytes. */
#include "base/os/file.h"
#include "proto/varlink.h"
#include "query/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const queries[] = {
	"{\"view\": \"dump\", \"format\": \"text\"}",
	"{\"view\": \"dump\", \"format\": \"html\", \"filter\": {\"by\": \"host\"}}",
	"{\"view\": \"dump\", \"format\": \"pprof\", \"filter\": {\"measure\": \"wall\"}}",
	"{\"view\": \"timeline\"}",
	"{\"view\": \"threads\"}",
	"{\"view\": \"waits\"}",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	/* The last byte chooses the report. */
	json_t *parameters = json_loads(queries[data[--size] % G_N_ELEMENTS(queries)], 0, NULL);
	json_auto_t *call = varlink_call(PROFD_INTERFACE ".Query", parameters, true);
	auto_close int merge_fd = file_from_memory(data, size), out_fd = file_from_memory("", 0);
	auto_free(reply) reply = reply_new(out_fd);
	struct request request;
	if (request_parse(call, reply, &request) < 0)
		abort();
	views_answer(&request, (char *[]){"server", NULL}, merge_fd, reply);
	request_clear(&request);
	return 0;
}
