/* The file is parsed twice. libyaml's loader has no limits of its own, and takes quadratic time on
 * deep nesting and on many anchors. So a first pass over the parser's events checks our limits, and
 * stops as soon as one is exceeded. */
#include "config/document.h"

#include "config/settings.h"

#define auto_parser __attribute__((cleanup(yaml_parser_delete))) yaml_parser_t

bool document_means_null(const char *text)
{
	static const char *const words[] = {"", "~", "null", "Null", "NULL", NULL};
	return g_strv_contains(words, text);
}

static void start_parser(yaml_parser_t *parser, const char *text, size_t size)
{
	if (!yaml_parser_initialize(parser))
		abort();
	yaml_parser_set_input_string(parser, (const unsigned char *)text, size);
}

static size_t line_of_offset(const char *text, size_t offset)
{
	size_t line = 1;
	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return line;
}

/* Returns a hint to append to a syntax error, or "". libyaml's message says what its scanner
 * expected; the hint says what to change in the file. */
static const char *advise(const char *problem, const char *text, const char *line)
{
	if (memchr(line, '\t', strspn(line, " \t")))
		return "; indent with spaces, not tabs";
	if (strstr(text, "\u00a0"))
		return "; the file has no-break spaces, which are not spaces to YAML";
	if (g_str_has_prefix(line, "```"))
		return "; remove the Markdown fence";
	if (strstr(problem, "mapping values are not allowed") || strstr(problem, "expected ':'") ||
	    strstr(problem, "expected key") || strstr(problem, "<document start>"))
		return "; check the indentation, and that each key here and above has a colon and "
		       "a space after it";
	if (strchr(line, '*'))
		return "; put quotes around a value that starts with *";
	return "";
}

static char *describe_error(const yaml_parser_t *parser, const char *text, size_t *ret_line)
{
	const char *problem = parser->problem ? parser->problem : "unreadable";
	if (parser->error == YAML_READER_ERROR) {
		*ret_line = line_of_offset(text, parser->problem_offset);
		return g_strdup_printf("not YAML: %s; save the file as UTF-8 text", problem);
	}

	*ret_line = parser->problem_mark.line + 1;
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	const char *line = *ret_line <= g_strv_length(lines) ? lines[*ret_line - 1] : "";
	g_autofree char *context = parser->context
					   ? g_strdup_printf(" (%s from line %zu)", parser->context,
							     parser->context_mark.line + 1)
					   : g_strdup("");
	return g_strdup_printf("not YAML: %s%s%s", problem, context, advise(problem, text, line));
}

struct census {
	unsigned depth, n_anchors, n_documents;
};

static char *count_event(struct census *c, const yaml_event_t *event)
{
	switch (event->type) {
	case YAML_DOCUMENT_START_EVENT:
		c->n_documents++;
		return NULL;
	case YAML_MAPPING_START_EVENT:
		c->depth++;
		c->n_anchors += event->data.mapping_start.anchor != NULL;
		break;
	case YAML_SEQUENCE_START_EVENT:
		c->depth++;
		c->n_anchors += event->data.sequence_start.anchor != NULL;
		break;
	case YAML_MAPPING_END_EVENT:
	case YAML_SEQUENCE_END_EVENT:
		c->depth--;
		return NULL;
	case YAML_SCALAR_EVENT:
		c->n_anchors += event->data.scalar.anchor != NULL;
		if (memchr(event->data.scalar.value, 0, event->data.scalar.length))
			return g_strdup("a key or value has a NUL character in it");
		if (c->depth == 0 && event->data.scalar.length == 0)
			return NULL; /* A "---" with nothing after it. */
		break;
	default:
		return NULL;
	}

	if (c->n_documents > 1)
		return g_strdup("this is a second YAML document; remove the \"---\" above it");
	if (c->depth > SETTINGS_MAX_DEPTH)
		return g_strdup_printf("nested more than %d levels deep", SETTINGS_MAX_DEPTH);
	if (c->n_anchors > SETTINGS_MAX_ANCHORS)
		return g_strdup_printf("more than %d anchors", SETTINGS_MAX_ANCHORS);
	return NULL;
}

static char *check_limits(const char *text, size_t size, size_t *ret_line)
{
	auto_parser parser;
	start_parser(&parser, text, size);
	struct census census = {0};
	for (;;) {
		yaml_event_t event;
		if (!yaml_parser_parse(&parser, &event))
			return describe_error(&parser, text, ret_line);
		char *error = count_event(&census, &event);
		bool last = event.type == YAML_STREAM_END_EVENT;
		*ret_line = event.start_mark.line + 1;
		yaml_event_delete(&event);
		if (error || last)
			return error;
	}
}

int document_load(const char *text, size_t size, yaml_document_t *ret, size_t *ret_line,
		  char **ret_error)
{
	auto_parser parser;
	start_parser(&parser, text, size);
	char *error = check_limits(text, size, ret_line);
	if (!error && !yaml_parser_load(&parser, ret))
		error = describe_error(&parser, text, ret_line);
	if (!error)
		return 0;
	*ret_error = error;
	return -EINVAL;
}
