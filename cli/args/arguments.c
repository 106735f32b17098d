/* This parser does not use getopt_long(), which accepts any unique abbreviation: each new option
 * could then break someone's script. */
#include "cli/args/arguments.h"

#include <string.h>

#include "base/failure.h"
#include "base/text/parse.h"
#include "base/text/target_name.h"

/* Commands that users of other tools type, each with the command that we suggest instead. */
static const struct {
	const char *word, *command;
} synonyms[] = {
	{"start", "enable"}, {"attach", "enable"}, {"stop", "disable"}, {"list", "status"},
	{"ls", "status"},    {"report", "dump"},   {"show", "dump"},    {"export", "dump"},
	{"run", "record"},   {"clear", "reset"},   {"delete", "reset"}, {"flamegraph", "dump"},
};

/* Options that other tools or other profctl commands have, each with the option that we suggest
 * instead. A row applies only if the command has `option`. */
static const struct {
	const char *word, *option, *value;
} option_synonyms[] = {
	{"--wall", "--measure", " wall"},
	{"--measure", "--wall"},
	{"--from", "--since"},
	{"--start", "--since"},
	{"--time", "--at"},
	{"--around", "--at"},
	{"--to", "--until"},
	{"--end", "--until"},
	{"--duration", "--for"},
	{"--duration", "--last"},
	{"--last", "--for"},
	{"--for", "--last"},
	{"--rate", "--frequency"},
	{"--freq", "--frequency"},
	{"--function", "--focus"},
	{"--tid", "--thread"},
};

static void list_group(const struct option_group *group, GPtrArray *options)
{
	for (const struct option *o = group->options; o->name; o++)
		g_ptr_array_add(options, (void *)o);
}

GPtrArray *arguments_list_options(const struct command *command)
{
	GPtrArray *options = g_ptr_array_new();
	list_group(&common_options, options);
	for (const struct command *c = commands; c->name; c++)
		for (size_t i = 0; i < MAX_OPTION_GROUPS && c->groups[i]; i++)
			if (!command || c == command)
				list_group(c->groups[i], options);
	return options;
}

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

const struct option *arguments_find_option(const struct command *command, const char *word)
{
	g_autoptr(GPtrArray) options = arguments_list_options(command);
	g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
	for (guint i = 0; i < options->len; i++) {
		const struct option *o = options->pdata[i];
		if (word[1] == '-' ? g_str_equal(o->name, name)
				   : o->letter == word[1] && (o->value || !word[2]))
			return o;
	}
	return NULL;
}

static const char *attached_value(const char *word)
{
	if (word[1] != '-')
		return word[2] ? word + 2 : NULL;
	return strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
}

static int fail_for_option(const struct command *command, const char *word, char **ret_error)
{
	g_autofree char *typed = g_strndup(word, strcspn(word, "="));
	if (command && command->not_for_fleet && g_str_equal(typed, "--fleet"))
		return fail_usage(ret_error, "%s does not read the fleet. %s", command->name,
				  command->not_for_fleet);
	g_autoptr(GPtrArray) options = arguments_list_options(command);
	g_autofree const char **names = g_new0(const char *, options->len + 1);
	for (guint i = 0; i < options->len; i++)
		names[i] = ((const struct option *)options->pdata[i])->name;

	const char *subject = command ? command->name : "profctl";
	for (size_t i = 0; command && i < G_N_ELEMENTS(option_synonyms); i++)
		if (g_str_equal(typed, option_synonyms[i].word) &&
		    arguments_find_option(command, option_synonyms[i].option))
			return fail_usage(ret_error, "%s has no option %s. Did you mean %s%s?",
					  subject, typed, option_synonyms[i].option,
					  option_synonyms[i].value ?: "");
	const char *nearest = parse_nearest(typed + strspn(typed, "-"), names);
	if (nearest && !arguments_find_option(NULL, word))
		return fail_usage(ret_error, "%s has no option %s. Did you mean --%s?", subject,
				  typed, nearest);
	return fail_usage(ret_error, "%s has no option %s. See profctl %s%s--help.", subject, typed,
			  command ? command->name : "", command ? " " : "");
}

/* Lists the two-word commands that begin with `word`, as in "fleet init or fleet push". Returns
 * NULL if there are none. */
static char *list_family(const char *word)
{
	g_autofree char *prefix = g_strconcat(word, " ", NULL);
	GString *list = g_string_new(NULL);
	for (const struct command *c = commands; c->name; c++)
		if (g_str_has_prefix(c->name, prefix))
			g_string_append_printf(list, "%s%s", list->len ? " or " : "", c->name);
	return g_string_free(list, !list->len);
}

static const struct command *find_pair(const char *first, const char *second)
{
	g_autofree char *name = g_strconcat(first, " ", second, NULL);
	return command_find(name);
}

int arguments_command(const char *word, const struct command **ret, char **ret_error)
{
	const struct command *command = command_find(word);
	if (command) {
		*ret = command;
		return 0;
	}
	g_autofree char *family = list_family(word);
	if (family)
		return fail_usage(ret_error, "Say %s. Each has its --help.", family);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	for (const struct command *c = commands; c->name; c++)
		g_ptr_array_add(names, (void *)c->name);
	const char *nearest = parse_nearest(word, (const char *const *)names->pdata);
	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
		if (g_str_equal(word, synonyms[i].word))
			nearest = synonyms[i].command;
	if (nearest)
		return fail_usage(ret_error, "There is no command \"%s\". Did you mean %s?", word,
				  nearest);
	return fail_usage(ret_error, "There is no command \"%s\". See profctl --help.", word);
}

/* Returns the first word that is neither an option nor an option's value, or NULL. An unknown
 * option may or may not take a value, so the word after it counts only if it names a command. */
static char *const *find_command_word(char *const *word)
{
	for (; *word && is_option(*word); word++) {
		const struct option *o = arguments_find_option(NULL, *word);
		if (!o && !(word[1] && command_find(word[1])))
			return NULL;
		if (o && o->value && !attached_value(*word) && word[1])
			word++;
	}
	return *word ? word : NULL;
}

int arguments_check_choice(const char *name, const char *value, const char *const choices[],
			   char **ret_error)
{
	if (g_strv_contains(choices, value))
		return 0;
	g_autofree char *list = g_strjoinv(", ", (char **)choices);
	const char *nearest = parse_nearest(value, choices);
	g_autofree char *hint = nearest ? g_strdup_printf(" Did you mean %s?", nearest) : NULL;
	return fail_usage(ret_error, "--%s cannot be \"%s\".%s It takes one of: %s.", name, value,
			  hint ?: "", list);
}

static int add_option(struct arguments *a, const struct option *o, const char *value,
		      char **ret_error)
{
	for (guint i = 0; i < a->options->len; i++) {
		const struct option *earlier =
			g_array_index(a->options, struct given_option, i).option;
		if (earlier == o && o->value && !o->repeats)
			return fail_usage(ret_error, "--%s can be given only once.", o->name);
		if (earlier != o && o->excludes && g_strcmp0(earlier->excludes, o->excludes) == 0)
			return fail_usage(ret_error, "Give either --%s or --%s, not both.",
					  earlier->name, o->name);
	}
	if (!o->is_path && !g_utf8_validate(value, -1, NULL))
		return fail_usage(ret_error, "The value of --%s is not UTF-8.", o->name);
	g_array_append_val(a->options, ((struct given_option){o, value}));
	return o->choices ? arguments_check_choice(o->name, value, o->choices, ret_error) : 0;
}

/* Parses the option at *word, and leaves *word at the last word that it used. */
static int take_option(struct arguments *a, char *const **word, char **ret_error)
{
	const struct option *o = arguments_find_option(a->command, **word);
	if (!o)
		return fail_for_option(a->command, **word, ret_error);
	const char *value = attached_value(**word), *next = (*word)[1];
	if (!o->value)
		return value ? fail_usage(ret_error, "--%s takes no value.", o->name)
			     : add_option(a, o, "", ret_error);
	if (!value && next && !g_str_has_prefix(next, "--"))
		value = *++*word;
	if (!value || !*value)
		return fail_usage(ret_error, "--%s needs a value: --%s %s.", o->name, o->name,
				  o->value);
	return add_option(a, o, value, ret_error);
}

/* Whether the word is meant as a path. A service that is named after its cgroup looks like one too,
 * so what counts is a relative path, a saved file, or a folder of profd's. */
static bool is_history(const char *word)
{
	if (!strchr(word, '/'))
		return false;
	bool is = *word == '.' || g_str_has_suffix(word, ".profd") || strstr(word, "/profile-") ||
		  g_str_has_suffix(word, "/profd");
	g_autoptr(GDir) dir = g_dir_open(word, 0, NULL);
	for (const char *name; !is && dir && (name = g_dir_read_name(dir));)
		is = g_str_has_prefix(name, "profile-") ||
		     (*name != '.' && g_str_has_suffix(name, ".profile"));
	return is;
}

static int take_name(struct arguments *a, const char *word, char **ret_error)
{
	const char *command = a->command->name;
	if (a->name && g_str_equal(command, "help") && find_pair(a->name, word)) {
		a->name = find_pair(a->name, word)->name;
		return 0;
	}
	bool is_slots = *word && !word[strspn(word, G_CSET_DIGITS "-.")];
	if (a->name && is_slots && arguments_find_option(a->command, "--slots"))
		return fail_usage(ret_error, "%s takes one name. Did you mean --slots %s?", command,
				  word);
	if (a->name && arguments_find_option(a->command, "--function") &&
	    !arguments_get(a, "function"))
		return fail_usage(ret_error, "%s takes one name. Did you mean --function %s?",
				  command, word);
	if (a->name || a->command->operands == OPERANDS_NONE)
		return fail_usage(ret_error,
				  "\"%s\" is one word too many. Quote a value that has spaces, or "
				  "see profctl %s --help.",
				  word, command);
	/* A service may be called nearly anything, so only profd-query can tell that there is none.
	 */
	bool may_be_service =
		*word && g_utf8_validate(word, -1, NULL) && !g_str_equal(command, "enable");
	if (arguments_find_option(a->command, "--dir") && !arguments_get(a, "dir") &&
	    is_history(word))
		return fail_usage(ret_error,
				  "\"%s\" is not a target's name. Did you mean --dir %s?", word,
				  word);
	if (!target_name_valid(word) && !may_be_service)
		return fail_usage(ret_error, "\"%s\" is not a target's name, which has %s.", word,
				  TARGET_NAME_RULE);
	a->name = word;
	return 0;
}

static int check_complete(const struct arguments *a, char **ret_error)
{
	const struct command *c = a->command;
	if (!c)
		return fail_usage(ret_error, "Name a command. profctl --help lists them.");
	int n_example = (int)strcspn(c->examples, "\n");
	if ((c->operands == OPERANDS_NAME && !a->name) ||
	    (c->operands == OPERANDS_PROGRAM && !a->program))
		return fail_usage(ret_error, "%s needs %s, as in: %.*s", c->name,
				  c->operands == OPERANDS_NAME ? "a target's name"
							       : "a command to run",
				  n_example, c->examples);

	g_autoptr(GPtrArray) options = arguments_list_options(c);
	for (guint i = 0; i < options->len; i++) {
		const struct option *o = options->pdata[i];
		if (o->required && !arguments_get(a, o->name))
			return fail_usage(ret_error, "%s needs --%s (%c%s), as in: %.*s", c->name,
					  o->name, g_ascii_tolower(o->help[0]), o->help + 1,
					  n_example, c->examples);
	}
	return 0;
}

int arguments_parse(char *const words[], struct arguments *ret, char **ret_error)
{
	*ret = (struct arguments){.options =
					  g_array_new(FALSE, FALSE, sizeof(struct given_option))};
	char *const *command_word = find_command_word(words);
	char *const *second_word = command_word ? find_command_word(command_word + 1) : NULL;
	ret->command = second_word ? find_pair(*command_word, *second_word) : NULL;
	int r = 0;
	if (command_word && !ret->command) {
		second_word = NULL;
		r = arguments_command(*command_word, &ret->command, ret_error);
	}

	bool options_ended = false;
	for (char *const *word = words; *word && r == 0 && !ret->program; word++) {
		if (word == command_word || word == second_word)
			continue;
		if (!options_ended && g_str_equal(*word, "--"))
			options_ended = true;
		else if (!options_ended && is_option(*word))
			r = take_option(ret, &word, ret_error);
		else if (!ret->command)
			break;
		else if (ret->command->operands == OPERANDS_PROGRAM)
			ret->program = word;
		else
			r = take_name(ret, *word, ret_error);
	}
	if (r < 0 || arguments_get(ret, "help") || arguments_get(ret, "version"))
		return r;
	return check_complete(ret, ret_error);
}

void arguments_clear(struct arguments *a)
{
	g_clear_pointer(&a->options, g_array_unref);
}

const char *arguments_get(const struct arguments *a, const char *name)
{
	for (guint i = 0; i < a->options->len; i++) {
		const struct given_option *o = &g_array_index(a->options, struct given_option, i);
		if (g_str_equal(o->option->name, name))
			return o->value;
	}
	return NULL;
}

char **arguments_get_all(const struct arguments *a, const char *name)
{
	g_autoptr(GStrvBuilder) values = g_strv_builder_new();
	for (guint i = 0; i < a->options->len; i++) {
		const struct given_option *o = &g_array_index(a->options, struct given_option, i);
		if (g_str_equal(o->option->name, name))
			g_strv_builder_add(values, o->value);
	}
	return g_strv_builder_end(values);
}

int arguments_duration(const char *name, const char *value, uint64_t *ret_ns, char **ret_error)
{
	if (parse_duration(value, ret_ns) < 0)
		return fail_usage(ret_error,
				  "--%s takes a length of time, such as 30s, 5m or 2h, not \"%s\".",
				  name, value);
	return 0;
}

int arguments_pid(const char *value, int *ret, char **ret_error)
{
	guint64 pid;
	if (!g_ascii_string_to_unsigned(value, 10, 1, G_MAXINT32, &pid, NULL))
		return fail_usage(ret_error, "--pid takes a process id, not \"%s\".", value);
	*ret = (int)pid;
	return 0;
}

const char *arguments_first_given(const struct arguments *a, const char *const names[])
{
	while (*names && !arguments_get(a, *names))
		names++;
	return *names;
}
