#include "cli/command/help.h"

#include "cli/terminal/output.h"

#define HELP_WIDTH 80
#define COMMAND_COLUMN 14
#define OPTION_COLUMN 26

bool help_is_wanted(const struct arguments *a)
{
	return arguments_get(a, "help") || arguments_get(a, "version");
}

static void put_heading(struct output *out, const char *title)
{
	g_string_append_c(out->text, '\n');
	output_line(out, "heading", title);
}

static void put_entry(struct output *out, const char *term, int column, const char *meaning)
{
	g_autofree char *text = g_strdup_printf("  %-*s %s", column - 3, term, meaning);
	output_wrapped(out, &(struct span){text, NULL}, 1, (unsigned)column);
}

static void put_options(struct output *out, const struct option_group *group,
			const struct command *command)
{
	for (const struct option *o = group->options; o->name; o++) {
		g_autoptr(GString) term = g_string_new(NULL);
		if (o->letter)
			g_string_printf(term, "-%c, ", o->letter);
		g_string_append_printf(term, "--%s %s", o->name, o->value ?: "");

		const char *const *choices =
			command && g_str_equal(o->name, "format") ? command->formats : o->choices;
		g_autofree char *list = choices ? g_strjoinv(", ", (char **)choices) : NULL;
		g_autofree char *meaning =
			g_strconcat(o->help, list ? ": " : "", list ?: "",
				    o->repeats ? " (may be repeated)" : "", NULL);
		put_entry(out, term->str, OPTION_COLUMN, meaning);
	}
}

static void put_examples(struct output *out, const char *examples)
{
	put_heading(out, "Examples");
	g_auto(GStrv) lines = g_strsplit(examples, "\n", 0);
	for (char **line = lines; *line; line++)
		g_string_append_printf(out->text, "  %s\n", *line);
}

static void put_overview(struct output *out)
{
	output_line(out, NULL,
		    "Usage: profctl [--socket PATH] [--dir PATH]... COMMAND [NAME] [options]");
	output_line(out, NULL, "");
	output_line(out, NULL,
		    "Controls profd, the always-on profiler, and shows what it recorded.");
	for (const struct command *c = commands; c->name; c++) {
		if (c->section)
			put_heading(out, c->section);
		put_entry(out, c->name, COMMAND_COLUMN, c->summary);
	}
	put_heading(out, range_options.title);
	put_options(out, &range_options, NULL);
	put_heading(out, common_options.title);
	put_options(out, &common_options, NULL);
	put_examples(out, "profctl enable myservice                  # record myservice.service\n"
			  "profctl timeline myservice                # when was it busy?\n"
			  "profctl dump myservice --slots 10-20      # with what?\n"
			  "profctl dump myservice --last 5m -o flame.svg\n"
			  "profctl record -- ./program --flag        # one run, with no service");
}

static void put_command(struct output *out, const struct command *c)
{
	static const char *const operands[] = {
		[OPERANDS_NONE] = "[options]",
		[OPERANDS_OPTIONAL_NAME] = "[NAME] [options]",
		[OPERANDS_NAME] = "NAME [options]",
		[OPERANDS_PROGRAM] = "[options] -- COMMAND...",
	};
	output_linef(out, NULL, "Usage: profctl %s %s", c->name, operands[c->operands]);
	output_line(out, NULL, "");
	output_linef(out, NULL, "%s. %s", c->summary, c->details ?: "");
	for (size_t i = 0; i < MAX_OPTION_GROUPS && c->groups[i]; i++) {
		if (!i || !g_str_equal(c->groups[i]->title, c->groups[i - 1]->title))
			put_heading(out, c->groups[i]->title);
		put_options(out, c->groups[i], c);
	}
	put_heading(out, common_options.title);
	put_options(out, &common_options, c);
	put_examples(out, c->examples);
}

int help_run(const struct arguments *a, char **ret_error)
{
	const struct command *topic = help_is_wanted(a) ? a->command : NULL;
	int r = !topic && a->name ? arguments_command(a->name, &topic, ret_error) : 0;
	if (r < 0)
		return r;

	auto_free(output) out = output_new(STDOUT_FILENO);
	out->width = MIN(out->width ?: HELP_WIDTH, HELP_WIDTH);
	if (arguments_get(a, "version"))
		output_line(out, NULL, "profctl " PROFD_VERSION);
	else if (topic)
		put_command(out, topic);
	else
		put_overview(out);
	return output_flush(out, ret_error);
}
