#include "query/report/command_line.h"

#include "base/text/target_name.h"
#include "query/reply/wording.h"

static void add_word(GString *line, const char *word)
{
	g_autofree char *quoted = wording_shell_word(word);
	g_string_append_printf(line, " %s", quoted);
}

void command_line_add(GString *line, const char *option, const char *value)
{
	add_word(line, option);
	add_word(line, value);
}

void command_line_add_service(GString *line, const char *service)
{
	g_autoptr(GString) glob = g_string_new(NULL);
	for (const char *c = service; *c; c++)
		g_string_append_printf(glob, strchr("*?[", *c) ? "[%c]" : "%c", *c);
	command_line_add(line, "--service", glob->str);
}

const char *command_line_target(const char *name)
{
	return target_name_valid(name) ? name : "NAME";
}

/* A name that starts with a dash would be taken for an option. Only a saved service has such a
 * name here, and its file needs none. */
static void add_name(GString *line, const char *name)
{
	if (*name != '-')
		add_word(line, name);
}

static void add_filter(GString *line, const struct filter *f)
{
	for (size_t i = 0; i < json_array_size(f->services); i++)
		command_line_add(line, "--service",
				 json_string_value(json_array_get(f->services, i)));
	for (size_t i = 0; i < json_array_size(f->threads); i++)
		command_line_add(line, "--thread",
				 json_string_value(json_array_get(f->threads, i)));
	for (size_t i = 0; i < json_array_size(f->pids); i++)
		g_string_append_printf(line, " --pid %" JSON_INTEGER_FORMAT,
				       json_integer_value(json_array_get(f->pids, i)));
	if (f->focus)
		command_line_add(line, "--focus", g_regex_get_pattern(f->focus));
	if (f->ignore)
		command_line_add(line, "--ignore", g_regex_get_pattern(f->ignore));
	if (f->no_kernel)
		add_word(line, "--no-kernel");
	if (f->by)
		command_line_add(line, "--by", split_names[f->by]);
	g_autofree char *frames = g_strconcat("--", f->only ? f->only->only_flag : "native", NULL);
	if (f->frames)
		add_word(line, frames);
	if (f->measure)
		command_line_add(line, "--measure", measure_names[f->measure]);
}

GString *command_line_new(const struct query *q, const struct source *source, const char *view)
{
	GString *line = g_string_new("profctl");
	const char *socket = request_option(q->request, "socket");
	if (request_option(q->request, "dir"))
		command_line_add(line, "--dir", source_path(source));
	else if (socket)
		command_line_add(line, "--socket", socket);
	add_word(line, view);

	/* Slot numbers are one target's, so if several may have the service, the target is named.
	 */
	struct filter filter = q->request->filter;
	const char *name = filter.service ?: filter.instance;
	if (filter.service && (q->request->is_one_of_many || *name == '-')) {
		add_name(line, source_target(source));
		command_line_add_service(line, name);
		filter.services = NULL;
	} else {
		add_name(line, name ?: source_target(source));
	}
	add_filter(line, &filter);
	return line;
}

GString *command_line_for_service(const struct query *q, const struct source *source,
				  const char *view, const char *service)
{
	struct request request = *q->request;
	struct query narrower = *q;
	narrower.request = &request;
	if (service && !request.filter.instance) {
		request.filter.service = service;
		request.is_one_of_many = true;
	}
	return command_line_new(&narrower, source, view);
}
