#include "service/target/target_config.h"

#include "base/text/parse.h"
#include "proto/varlink.h"

void target_config_init(struct target_config *config, const struct settings *settings,
			const char *target)
{
	*config = (struct target_config){.frequency_hz = settings->frequency_hz,
					 .unwind = settings->unwind};
	for (guint i = 0; i < settings->targets->len; i++) {
		const struct target_settings *t = settings->targets->pdata[i];
		if (g_str_equal(t->name, target))
			*config = (struct target_config){
				.enabled = t->enabled,
				.wall = t->wall,
				.selector = {t->selector_kind, g_strdup(t->selector)},
				.frequency_hz = t->frequency_hz,
				.unwind = t->unwind,
				.threads = t->threads && *t->threads ? g_strdupv(t->threads) : NULL,
			};
	}
}

void target_config_clear(struct target_config *config)
{
	g_free(config->selector.value);
	g_free(config->selector.birth);
	g_strfreev(config->threads);
	*config = (struct target_config){0};
}

void target_config_copy(struct target_config *to, const struct target_config *from)
{
	target_config_clear(to);
	*to = *from;
	to->selector.value = g_strdup(from->selector.value);
	to->selector.birth = g_strdup(from->selector.birth);
	to->threads = g_strdupv(from->threads);
}

static int find_word(const char *const words[], const json_t *value)
{
	for (int i = 0; words[i]; i++)
		if (g_strcmp0(words[i], json_string_value(value)) == 0)
			return i;
	return -1;
}

/* Reads one key of an override. Returns NULL, or a message on what is wrong with the value, which
 * the caller g_free()s. */
typedef char *field_reader(struct target_config *config, const json_t *value);

static char *read_flag(bool *flag, const json_t *value)
{
	*flag = json_is_true(value);
	return json_is_boolean(value) ? NULL : g_strdup("must be true or false");
}

static char *read_enabled(struct target_config *config, const json_t *value)
{
	return read_flag(&config->enabled, value);
}

static char *read_paused(struct target_config *config, const json_t *value)
{
	return read_flag(&config->paused, value);
}

static char *read_wall(struct target_config *config, const json_t *value)
{
	return read_flag(&config->wall, value);
}

static char *read_selector(struct target_config *config, const json_t *value)
{
	int kind = find_word(selector_kind_names, json_object_get(value, "kind"));
	if (kind < 0)
		return g_strdup("its kind must be unit, cgroup, container, pid, comm, exe or all");
	char *normal, *error = NULL;
	if (selector_normalize(kind, json_string_value(json_object_get(value, "value")), &normal,
			       &error) < 0)
		return error;
	g_free(config->selector.value);
	g_free(config->selector.birth);
	config->selector = (struct selector){kind, normal, NULL};
	return NULL;
}

static char *read_birth(struct target_config *config, const json_t *value)
{
	g_free(config->selector.birth);
	config->selector.birth = g_strdup(json_string_value(value));
	return config->selector.birth ? NULL : g_strdup("must be a string");
}

static char *read_frequency(struct target_config *config, const json_t *value)
{
	json_int_t hz = json_integer_value(value);
	if (hz < 1 || hz > FREQUENCY_MAX_HZ)
		return g_strdup_printf("must be a whole number from 1 to %d", FREQUENCY_MAX_HZ);
	config->frequency_hz = hz;
	return NULL;
}

static char *read_unwind(struct target_config *config, const json_t *value)
{
	int mode = find_word(unwind_mode_names, value);
	if (mode < 0)
		return g_strdup("must be auto or fp");
	config->unwind = mode;
	return NULL;
}

static char *read_threads(struct target_config *config, const json_t *value)
{
	size_t n_threads = json_array_size(value);
	if (!json_is_array(value) || n_threads > OVERRIDE_MAX_THREADS)
		return g_strdup_printf("must be a list of at most %d", OVERRIDE_MAX_THREADS);
	g_strfreev(config->threads);
	config->threads = n_threads ? g_new0(char *, n_threads + 1) : NULL;
	for (size_t i = 0; i < n_threads; i++) {
		size_t length = json_string_length(json_array_get(value, i));
		if (length < 1 || length > NAME_MAX)
			return g_strdup_printf("each must be an id or a glob of 1 to %d bytes",
					       NAME_MAX);
		config->threads[i] = g_strdup(json_string_value(json_array_get(value, i)));
	}
	return NULL;
}

static char *read_launcher(struct target_config *config, const json_t *value)
{
	if (!json_is_string(value) || json_string_length(value) >= sizeof(config->launcher))
		return g_strdup_printf("must be a name of at most %d bytes", COMM_SIZE - 1);
	g_strlcpy(config->launcher, json_string_value(value), sizeof(config->launcher));
	return NULL;
}

static char *read_until(struct target_config *config, const json_t *value)
{
	config->until_ns = json_integer_value(value);
	return config->until_ns > 0 ? NULL : g_strdup("must be a time");
}

int target_config_override(struct target_config *config, const json_t *override, char **ret_error)
{
	static const struct {
		const char *key;
		field_reader *read;
	} fields[] = {
		{OVERRIDE_ENABLED, read_enabled},
		{OVERRIDE_PAUSED, read_paused},
		{"selector", read_selector},
		{OVERRIDE_BIRTH, read_birth},
		{"frequency", read_frequency},
		{"unwind", read_unwind},
		{"threads", read_threads},
		{OVERRIDE_UNTIL, read_until},
		{"wall", read_wall},
		{"launcher", read_launcher},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		const json_t *value = json_object_get(override, fields[i].key);
		g_autofree char *mistake =
			value && !json_is_null(value) ? fields[i].read(config, value) : NULL;
		if (mistake) {
			*ret_error = g_strdup_printf("%s: %s", fields[i].key, mistake);
			return -EINVAL;
		}
	}
	return 0;
}
