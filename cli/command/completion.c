#include "cli/command/completion.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text/target_name.h"
#include "cli/ask/client.h"
#include "cli/terminal/capture.h"
#include "proto/field.h"

/* The time limit for completion, so that a stuck daemon cannot hang the shell. */
#define PATIENCE_S 5
#define SERVICES_SINCE_S 3600
#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.@:+-/"
#define TARGET_FOLDER "profile-"

static void offer(const char *word, const char *meaning)
{
	printf("%s\t%s\n", word, meaning);
}

/* These names come from outside profctl, so only valid target names are passed to the shell. */
static void offer_name(const char *name, const char *meaning)
{
	if (target_name_valid(name))
		offer(name, meaning);
}

static void offer_folder(const char *name)
{
	if (g_str_has_prefix(name, TARGET_FOLDER))
		offer_name(name + strlen(TARGET_FOLDER), "");
}

static void offer_stored_targets(char *const dirs[])
{
	for (; *dirs; dirs++) {
		g_autofree char *own_name = g_path_get_basename(*dirs);
		offer_folder(own_name);
		g_autoptr(GDir) dir = g_dir_open(*dirs, 0, NULL);
		for (const char *name; dir && (name = g_dir_read_name(dir));)
			offer_folder(name);
	}
}

static void offer_live_targets(const struct arguments *a)
{
	json_auto_t *status = NULL;
	g_autofree char *error = NULL;
	if (client_call(client_socket(a), "Status", NULL, &status, &error) < 0)
		return;
	size_t i;
	json_t *target;
	json_array_foreach(json_object_get(status, "targets"), i, target)
		offer_name(field_text(target, "name"), field_text(target, "state"));
}

/* Offers the services of the last hour. Those whose names would need quotes are left out. */
static void offer_recorded_services(const struct arguments *a)
{
	int64_t since_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - SERVICES_SINCE_S * NSEC_PER_SEC);
	g_auto(GStrv) dirs = arguments_get_all(a, "dir");
	json_auto_t *question = json_pack(
		"{ss ss so}", "view", "services", "format", "json", "range",
		*dirs ? json_object() : json_pack("{sI}", "since_ns", (json_int_t)since_ns));
	g_autofree char *error = NULL;
	auto_free(client) client = NULL;
	int r = client_query(client_socket(a), dirs, question, &client, &error) ?: 1;
	while (r > 0) {
		json_auto_t *part = NULL;
		r = client_receive(client, &part, &error);
		size_t i;
		json_t *row;
		json_array_foreach(json_object_get(part, "rows"), i, row) {
			const char *name = field_text(json_object_get(row, "cells"), "service");
			if (*name && *name != '-' && !name[strspn(name, PLAIN_CHARACTERS)])
				offer(name, "service");
		}
	}
}

static void offer_running_services(void)
{
	const char *const argv[] = {"systemctl", "list-units",     "--plain",         "--no-legend",
				    "--full",    "--type=service", "--state=running", NULL};
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *error = NULL;
	if (capture_run(argv, NULL, text, &error) != 0)
		return;
	g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
	for (char **line = lines; *line; line++) {
		char *suffix = strstr(*line, ".service ");
		if (suffix) {
			*suffix = '\0';
			offer_name(*line, "service");
		}
	}
}

static void offer_running_containers(const char *runtime)
{
	const char *const argv[] = {runtime, "ps", "--format", "{{.Names}}", NULL};
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *error = NULL;
	if (capture_run(argv, NULL, text, &error) != 0)
		return;
	g_auto(GStrv) names = g_strsplit(text->str, "\n", -1);
	for (char **name = names; *name; name++)
		offer_name(*name, runtime);
}

/* Offers the next word of each command that begins with `first`, which is "" or ends in a space.
 * Returns whether there was any such command. */
static bool offer_command_words(const char *first)
{
	g_autofree char *last = NULL;
	for (const struct command *c = commands; c->name; c++) {
		if (!g_str_has_prefix(c->name, first))
			continue;
		const char *rest = c->name + strlen(first);
		char *word = g_strndup(rest, strcspn(rest, " "));
		if (g_strcmp0(word, last) != 0)
			offer(word, strchr(rest, ' ') ? "" : c->summary);
		g_free(last);
		last = word;
	}
	return last;
}

static void offer_commands(const char *previous)
{
	g_autofree char *first = g_strconcat(previous, " ", NULL);
	if (!offer_command_words(first))
		offer_command_words("");
}

static void offer_options(const struct arguments *a)
{
	g_autoptr(GPtrArray) options = arguments_list_options(a->command);
	for (guint i = 0; i < options->len; i++) {
		const struct option *o = options->pdata[i];
		if (o->repeats || !arguments_get(a, o->name))
			printf("--%s\t%s\n", o->name, o->help);
	}
}

static void offer_operands(const struct arguments *a)
{
	g_auto(GStrv) dirs = arguments_get_all(a, "dir");
	if (g_str_equal(a->command->name, "help"))
		offer_commands("");
	else if (*dirs)
		offer_stored_targets(dirs);
	else
		offer_live_targets(a);
	if (g_str_equal(a->command->name, "enable"))
		offer_running_services();
	else if (arguments_find_option(a->command, "--slots"))
		offer_recorded_services(a);
}

static void complete_value(const struct arguments *a, const struct option *o)
{
	bool is_file =
		o->is_path ||
		g_strv_contains((const char *[]){"exe", "config", "credentials", NULL}, o->name);
	puts(is_file ? "files" : "words");
	const char *const *choices =
		a->command && g_str_equal(o->name, "format") ? a->command->formats : o->choices;
	for (; choices && *choices; choices++)
		offer(*choices, "");
	if (g_str_equal(o->name, "service"))
		offer_recorded_services(a);
	if (g_str_equal(o->name, "unit"))
		offer_running_services();
	if (g_str_equal(o->name, "container")) {
		offer_running_containers("docker");
		offer_running_containers("podman");
	}
}

/* Returns the option whose value is being typed, or NULL. */
static const struct option *find_open_option(const struct arguments *a, const char *previous,
					     const char *current)
{
	bool is_attached = g_str_has_prefix(current, "--") && strchr(current, '=');
	if (!is_attached && strchr(previous, '='))
		return NULL;
	const char *word = is_attached ? current : previous;
	bool is_bare = g_str_has_prefix(word, "--") || (*word == '-' && strlen(word) == 2);
	const struct option *o = is_bare ? arguments_find_option(a->command, word) : NULL;
	return o && o->value ? o : NULL;
}

static void complete(const struct arguments *a, const char *const before[], const char *current)
{
	guint n_before = g_strv_length((char **)before);
	const char *previous = n_before ? before[n_before - 1] : "";
	const struct option *open = find_open_option(a, previous, current);
	enum operands operands = a->command ? a->command->operands : OPERANDS_NONE;
	if (operands == OPERANDS_PROGRAM && g_strv_contains(before, "--")) {
		puts("program");
	} else if (a->program) {
		puts("files");
	} else if (open) {
		complete_value(a, open);
	} else {
		puts("words");
		if (!a->command && *current != '-')
			offer_commands(previous);
		else if (*current == '-' || a->name || operands == OPERANDS_NONE)
			offer_options(a);
		else if (operands == OPERANDS_PROGRAM)
			offer("--", "The command to profile follows");
		else
			offer_operands(a);
	}
}

/* Removes quotes and expands "~/", as the shell will. */
static char *expand(const char *word)
{
	char *plain = g_shell_unquote(word, NULL) ?: g_strdup(word);
	if (!g_str_has_prefix(word, "~/"))
		return plain;
	g_autofree char *relative = plain;
	return g_strconcat(g_get_home_dir(), relative + 1, NULL);
}

int completion_run(char *const words[])
{
	if (!*words)
		return EXIT_FAILURE;
	alarm(PATIENCE_S);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	for (; words[1]; words++) {
		g_autofree char *word = expand(*words);
		g_strv_builder_add(builder, word);
	}
	g_auto(GStrv) before = g_strv_builder_end(builder);

	/* An unfinished line seldom parses, but `a` keeps everything before the first mistake. */
	g_autofree char *error = NULL;
	struct arguments a;
	arguments_parse(before, &a, &error);
	complete(&a, (const char *const *)before, *words);
	arguments_clear(&a);
	return EXIT_SUCCESS;
}
