/* Defines the types of scalar value in the settings file: how each is parsed, what its error
 * messages say, and how it is printed. */
#include <inttypes.h>
#include <limits.h>

#include "base/text/parse.h"
#include "config/keys.h"

static char *parse_flag(const struct key *key, const char *text, void *field)
{
	static const char *const words[] = {"true", "false", "yes", "no", "on", "off", NULL};
	if (parse_bool(text, field) == 0)
		return NULL;
	g_autofree char *advice = keys_suggest(text, words);
	return g_strdup_printf("\"%s\" is neither true nor false; %s", text, advice);
}

static char *format_flag(const struct key *key, const void *field)
{
	return g_strdup(*(const bool *)field ? "true" : "false");
}

const struct value_type value_bool = {.parse = parse_flag, .format = format_flag};

static bool means_unlimited(const struct key *key, const char *text)
{
	static const char *const words[] = {"never", "none", "unlimited", "infinity", "off", NULL};
	g_autofree char *word = g_ascii_strdown(text, -1);
	return key->unlimited && g_strv_contains(words, word);
}

static char *parse_count(const struct key *key, const char *text, void *field)
{
	if (means_unlimited(key, text)) {
		*(uint64_t *)field = 0;
		return NULL;
	}
	if (g_ascii_string_to_unsigned(text, 10, key->min, key->max, field, NULL))
		return NULL;
	return g_strdup_printf("\"%s\" is not a whole number from %" PRIu64 " to %" PRIu64 "%s%s",
			       text, key->min, key->max, key->unlimited ? ", or the word " : "",
			       key->unlimited ?: "");
}

static char *format_count(const struct key *key, const void *field)
{
	uint64_t value = *(const uint64_t *)field;
	return value || !key->unlimited ? g_strdup_printf("%" PRIu64, value)
					: g_strdup(key->unlimited);
}

const struct value_type value_count = {.parse = parse_count, .format = format_count};

struct quantity {
	const char *description;
	int (*parse)(const char *text, uint64_t *ret);
	char *(*format)(uint64_t value);
};

static const struct quantity durations = {"a duration such as 500ms, 10s or 7d", parse_duration,
					  format_duration};
static const struct quantity sizes = {"a size such as 500M or 2GiB", parse_size, format_size};
static const struct quantity free_space = {"a share such as 5% or a size such as 2GiB", parse_size,
					   format_size};

static char *describe_range(const struct quantity *q, const struct key *key)
{
	g_autofree char *min = q->format(key->min);
	g_autofree char *max = q->format(key->max);
	if (key->max)
		return g_strdup_printf("it must be from %s to %s", min, max);
	return key->min ? g_strdup_printf("it must be at least %s", min)
			: g_strdup("it must be above zero");
}

static char *parse_quantity(const struct quantity *q, const struct key *key, const char *text,
			    uint64_t *field)
{
	uint64_t value = 0;
	int r = q->parse(text, &value);
	if (r == 0 && value < key->min_bare && !text[strspn(text, G_CSET_DIGITS "+. ")])
		return g_strdup_printf("\"%s\" needs a unit; write %s", text, q->description);
	if (means_unlimited(key, text) ||
	    (r == 0 && value >= key->min && (!key->max || value <= key->max))) {
		*field = value;
		return NULL;
	}

	const char *or_word = key->unlimited ? ", or the word " : "";
	const char *word = key->unlimited ? key->unlimited : "";
	const char *hint =
		q == &durations && strchr(text, 'M') ? ". M is months, and m is minutes" : "";
	if (r == -EINVAL)
		return g_strdup_printf("\"%s\" is not %s%s%s%s", text, q->description, or_word,
				       word, hint);
	if (r == -ERANGE && text[0] >= '1' && text[0] <= '9' && !key->max)
		return g_strdup_printf("\"%s\" is too large; use a smaller one%s%s", text, or_word,
				       word);
	g_autofree char *range = describe_range(q, key);
	return g_strdup_printf("\"%s\" is out of range; %s%s%s%s", text, range, or_word, word,
			       hint);
}

/* A value of 0 means no limit. That is printed only if the key has a default, which would otherwise
 * apply when the text is read back. */
static char *format_quantity(const struct quantity *q, const struct key *key, uint64_t value)
{
	return value ? q->format(value) : g_strdup(key->preset ? key->unlimited : NULL);
}

static char *parse_time_span(const struct key *key, const char *text, void *field)
{
	return parse_quantity(&durations, key, text, field);
}

static char *format_time_span(const struct key *key, const void *field)
{
	return format_quantity(&durations, key, *(const uint64_t *)field);
}

const struct value_type value_duration = {.parse = parse_time_span, .format = format_time_span};

static char *parse_bytes(const struct key *key, const char *text, void *field)
{
	return parse_quantity(&sizes, key, text, field);
}

static char *format_bytes(const struct key *key, const void *field)
{
	return format_quantity(&sizes, key, *(const uint64_t *)field);
}

const struct value_type value_size = {.parse = parse_bytes, .format = format_bytes};

/* `field` points to the whole struct retention_settings, since the value is a share or a size. */
static char *parse_free_space(const struct key *key, const char *text, void *field)
{
	struct retention_settings *retention = field;
	retention->min_free_share = 0;
	retention->min_free_bytes = 0;

	double percent = 0;
	int r = parse_any_percent(text, &percent);
	if (r == 0 && percent > 0 && percent <= 100 && !strchr(text, '%'))
		return g_strdup_printf("\"%s\" needs a unit, as in 5%% or 2GiB", text);
	if (r == -EINVAL || !strchr(text, '%'))
		return parse_quantity(&free_space, key, text, &retention->min_free_bytes);
	if (!(percent > 0 && percent < 100))
		return g_strdup_printf("\"%s\" is out of range; it must be above 0%% and below "
				       "100%%, or the word %s",
				       text, key->unlimited);
	retention->min_free_share = percent / 100;
	return NULL;
}

static char *format_free_space(const struct key *key, const void *field)
{
	const struct retention_settings *retention = field;
	if (retention->min_free_share > 0)
		return g_strdup_printf("%.12g%%", retention->min_free_share * 100);
	return format_quantity(&free_space, key, retention->min_free_bytes);
}

const struct value_type value_free_space = {.parse = parse_free_space, .format = format_free_space};

static char *parse_cpu_level(const struct key *key, const char *text, void *field)
{
	bool on = true;
	if (means_unlimited(key, text) || (parse_bool(text, &on) == 0 && !on)) {
		*(double *)field = 0;
		return NULL;
	}
	double percent;
	/* The % sign is required, since "0.9" could mean a fraction or a percentage. */
	if (!strchr(text, '%') || parse_any_percent(text, &percent) < 0 || percent == 0 ||
	    percent >= 1e6)
		return g_strdup_printf("\"%s\" is not a percentage of one core such as 90%% or "
				       "350%%, or the word %s",
				       text, key->unlimited);
	*(double *)field = percent;
	return NULL;
}

static char *format_cpu_level(const struct key *key, const void *field)
{
	double percent = *(const double *)field;
	return percent > 0 ? g_strdup_printf("%.12g%%", percent) : g_strdup(key->unlimited);
}

const struct value_type value_cpu_level = {.parse = parse_cpu_level, .format = format_cpu_level};

static char *parse_hertz(const struct key *key, const char *text, void *field)
{
	if (parse_frequency(text, field) == 0)
		return NULL;
	return g_strdup_printf("\"%s\" is not a whole number of hertz from 1 to %d", text,
			       FREQUENCY_MAX_HZ);
}

static char *format_hertz(const struct key *key, const void *field)
{
	return g_strdup_printf("%u", *(const unsigned *)field);
}

const struct value_type value_frequency = {.parse = parse_hertz, .format = format_hertz};

static char *parse_unwind(const struct key *key, const char *text, void *field)
{
	for (enum unwind_mode mode = 0; mode < N_UNWIND_MODES; mode++)
		if (g_ascii_strcasecmp(text, unwind_mode_names[mode]) == 0) {
			*(enum unwind_mode *)field = mode;
			return NULL;
		}
	g_autofree char *advice = keys_suggest(text, unwind_mode_names);
	return g_strdup_printf("\"%s\" is not a way to unwind; %s", text, advice);
}

static char *format_unwind(const struct key *key, const void *field)
{
	return g_strdup(unwind_mode_names[*(const enum unwind_mode *)field]);
}

const struct value_type value_unwind = {.parse = parse_unwind, .format = format_unwind};

static char *parse_text(const struct key *key, const char *text, void *field)
{
	size_t max = key->max ? key->max : PATH_MAX - 1;
	if (strlen(text) > max)
		return g_strdup_printf("the value has %zu bytes, and the limit is %zu",
				       strlen(text), max);
	g_free(*(char **)field);
	*(char **)field = g_strdup(text);
	return NULL;
}

static char *format_text(const struct key *key, const void *field)
{
	return g_strdup(*(char *const *)field);
}

const struct value_type value_text = {parse_text, format_text, .owns_string = true};

static char *parse_path(const struct key *key, const char *text, void *field)
{
	if (text[0] != '/')
		return g_strdup_printf("\"%s\" is not an absolute path; it must start with /",
				       text);
	return parse_text(key, text, field);
}

const struct value_type value_path = {parse_path, format_text, .owns_string = true};

/* The message leaves the text out: a URL may hold a password, and this goes to the journal. */
static char *parse_url(const struct key *key, const char *text, void *field)
{
	g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
	const char *const schemes[] = {"http", "https", NULL};
	if (!uri || !g_strv_contains(schemes, g_uri_get_scheme(uri)) || !g_uri_get_host(uri) ||
	    !*g_uri_get_host(uri) || strchr(text, ' '))
		return g_strdup("the value is not a URL that starts with http:// or https://");
	return parse_text(key, text, field);
}

const struct value_type value_url = {parse_url, format_text, .owns_string = true};

/* A server's URL may hold no credentials or parameters, because it is shown in messages and we add
 * parameters of our own. */
static char *parse_server_url(const struct key *key, const char *text, void *field)
{
	if (strpbrk(text, "@?#"))
		return g_strdup(
			"the URL may have no user, password or parameters; put USER:PASSWORD "
			"in a credentials file");
	return parse_url(key, text, field);
}

const struct value_type value_server_url = {parse_server_url, format_text, .owns_string = true};

static char *parse_sql_name(const struct key *key, const char *text, void *field)
{
	if (!*text || text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")])
		return g_strdup_printf("\"%s\" is not a name of letters, digits, _ and -", text);
	return parse_text(key, text, field);
}

const struct value_type value_sql_name = {parse_sql_name, format_text, .owns_string = true};

/* `field` points to the whole struct target_settings, since a selector sets several fields. */
static char *parse_selector(const struct key *key, const char *text, void *field)
{
	struct target_settings *t = field;
	bool chosen = true;
	char *error = key->selector_kind == SELECT_ALL ? parse_flag(key, text, &chosen) : NULL;
	if (error || !chosen)
		return error;
	if (t->selector_written)
		return g_strdup_printf("the target already has %s; keep one of them",
				       selector_kind_names[t->selector_kind]);

	t->selector_kind = key->selector_kind;
	t->selector_written = g_strdup(text);
	selector_normalize(t->selector_kind, text, &t->selector, &error);
	return error;
}

static char *format_selector(const struct key *key, const void *field)
{
	const struct target_settings *t = field;
	if (t->selector_kind != key->selector_kind)
		return NULL;
	if (t->selector_kind == SELECT_ALL)
		return g_strdup("true");
	/* A comm that was truncated inside a character is not valid YAML, so print it as it was
	 * written. */
	return g_strdup(g_utf8_validate(t->selector, -1, NULL) ? t->selector : t->selector_written);
}

const struct value_type value_selector = {.parse = parse_selector, .format = format_selector};
