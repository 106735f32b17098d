#include "tests/unit/query/asking.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/os/file.h"
#include "query/report/view.h"
#include "query/views.h"

/* Sources have consecutive descriptors. */
#define FIRST_FD 200

uint32_t asking_max_stacks;

enum shown {
	SHOW_ALL,
	SHOW_DATA,
	SHOW_PROGRESS,
	SHOW_JSON,
};

static void put_value(GString *out, const json_t *value)
{
	if (json_is_object(value))
		g_string_append_printf(out, "%s:%d",
				       json_string_value(json_object_get(value, "file")),
				       (int)json_integer_value(json_object_get(value, "line")));
	else if (json_is_number(value))
		g_string_append_printf(out, "%.4g", json_number_value(value));
	else
		g_string_append(out, json_string_value(value) ?: "-");
}

static void put_row(GString *out, const json_t *row, const char *keys, bool only_data)
{
	const json_t *cells = json_object_get(row, "cells");
	if (!cells) {
		if (!only_data)
			g_string_append_printf(out, "# %s\n",
					       json_string_value(json_object_get(row, "remark")));
		return;
	}
	g_auto(GStrv) names = g_strsplit(keys, " ", -1);
	for (char **name = names; *name; name++) {
		put_value(out, json_object_get(g_str_equal(*name, "style") ? row : cells, *name));
		g_string_append_c(out, name[1] ? '|' : '\n');
	}
}

static void put_reply(GString *out, const json_t *reply, const char *keys, bool only_data)
{
	const json_t *parameters = json_object_get(reply, "parameters"), *part;
	if ((part = json_object_get(reply, "error")))
		g_string_append_printf(
			out, "error: %s\n",
			json_string_value(json_object_get(parameters, "message") ?: part));
	if ((part = json_object_get(parameters, "warning")) && !only_data)
		g_string_append_printf(out, "warning: %s\n", json_string_value(part));
	if ((part = json_object_get(parameters, "line")) && !only_data) {
		for (size_t i = 0; i < json_array_size(part); i++)
			put_value(out, json_object_get(json_array_get(part, i), "text"));
		g_string_append_c(out, '\n');
	}
	if ((part = json_object_get(parameters, "bytes"))) {
		gsize size;
		g_autofree guchar *bytes = g_base64_decode(json_string_value(part), &size);
		g_string_append_len(out, (const char *)bytes, (gssize)size);
	}
	part = json_object_get(parameters, "rows");
	for (size_t i = 0; i < json_array_size(part); i++)
		put_row(out, json_array_get(part, i), keys, only_data);
}

static GPtrArray *open_roots(const struct scratch *scratch)
{
	GPtrArray *names = g_ptr_array_new_null_terminated(1, g_free, TRUE);
	struct dirent **entries;
	int n_entries = scandir(scratch->path, &entries, NULL, alphasort);
	for (int i = 0; i < n_entries; i++) {
		if (entries[i]->d_name[0] != '.') {
			auto_close int fd = openat(scratch->fd, entries[i]->d_name, O_RDONLY);
			assert_true(dup2(fd, FIRST_FD + (int)names->len) >= 0);
			g_ptr_array_add(names, g_strdup(entries[i]->d_name));
		}
		free(entries[i]);
	}
	free(entries);
	return names;
}

static void write_answer(const struct scratch *scratch, const char *parameters, bool is_slow,
			 int fd)
{
	g_autofree char *text = g_strdup_printf("{'more': true, 'parameters': {%s}}", parameters);
	json_auto_t *call = json_loads(g_strdelimit(text, "'", '"'), 0, NULL);
	assert_non_null(call);
	g_autoptr(GPtrArray) names = open_roots(scratch);
	auto_free(reply) reply = reply_new(fd);
	if (is_slow)
		g_usleep(G_USEC_PER_SEC / 4);
	struct request request;
	int r = request_parse(call, reply, &request);
	request.max_stacks = asking_max_stacks ?: request.max_stacks;
	if (r == 0)
		views_answer(&request, (char **)names->pdata, FIRST_FD, reply);
	request_clear(&request);
	for (guint i = 0; i < names->len; i++)
		close(FIRST_FD + (int)i);
}

static const char *answer(const struct scratch *scratch, const char *keys, const char *parameters,
			  enum shown shown)
{
	static GString *out;
	out = out ? g_string_truncate(out, 0) : g_string_new(NULL);

	auto_close int fd = file_from_memory("", 0);
	write_answer(scratch, parameters, shown == SHOW_PROGRESS, fd);
	g_autofree char *bytes = NULL;
	size_t size;
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(file_read_fd(fd, INT_MAX, &bytes, &size), 0);

	bool continues = true;
	for (const char *at = bytes; at < bytes + size; at += strlen(at) + 1) {
		json_auto_t *reply = json_loads(at, 0, NULL);
		assert_true(reply && continues);
		continues = json_is_true(json_object_get(reply, "continues"));
		const char *what;
		if (shown == SHOW_JSON && !strstr(at, "\"progress\""))
			g_string_append_printf(out, "%s\n", at);
		else if (shown == SHOW_JSON)
			continue;
		else if (shown != SHOW_PROGRESS)
			put_reply(out, reply, keys, shown == SHOW_DATA);
		else if (json_unpack(reply, "{s{s{ss}}}", "parameters", "progress", "what",
				     &what) == 0)
			g_string_append_printf(out, "%s\n", what);
	}
	assert_false(continues);
	return out->str;
}

const char *ask(const struct scratch *scratch, const char *keys, const char *parameters)
{
	return answer(scratch, keys, parameters, SHOW_ALL);
}

const char *ask_data(const struct scratch *scratch, const char *keys, const char *parameters)
{
	return answer(scratch, keys, parameters, SHOW_DATA);
}

const char *ask_json(const struct scratch *scratch, const char *parameters)
{
	return answer(scratch, "", parameters, SHOW_JSON);
}

const char *ask_progress(const struct scratch *scratch, const char *parameters)
{
	return answer(scratch, "", parameters, SHOW_PROGRESS);
}

void check_has(const char *text, const char *part, bool wanted, const char *file, int line)
{
	if ((strstr(text, part) != NULL) == wanted)
		return;
	print_error("Expected %s\"%s\" in:\n%s\n", wanted ? "" : "no ", part, text);
	_fail(file, line);
}
