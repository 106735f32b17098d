#include "service/target/overrides.h"

#include "base/log.h"
#include "base/os/file.h"
#include "base/text/target_name.h"
#include "store/folder/layout.h"

#define VERSION 1
#define MAX_BYTES (64 << 20)
#define SET_ASIDE LAYOUT_OVERRIDES_FILE ".damaged"

static bool is_valid(const json_t *override)
{
	auto_target_config config = {0};
	g_autofree char *error = NULL;
	return json_is_object(override) && target_config_override(&config, override, &error) == 0;
}

/* Copies the valid overrides from `targets` to `valid`. Returns whether all were valid. */
static bool keep_valid(json_t *targets, json_t *valid)
{
	const char *name;
	json_t *override;
	json_object_foreach(targets, name, override) {
		const json_t *afterwards = json_object_get(override, OVERRIDE_AFTERWARDS);
		if (target_name_valid(name) && is_valid(override) &&
		    (!afterwards || is_valid(afterwards)))
			json_object_set(valid, name, override);
	}
	return json_is_object(targets) && json_object_size(valid) == json_object_size(targets);
}

int overrides_load(int root_fd, json_t **ret)
{
	g_autofree char *text = NULL;
	size_t size;
	int r = file_read(root_fd, LAYOUT_OVERRIDES_FILE, MAX_BYTES, &text, &size);
	if (r < 0 && r != -ENOENT)
		return r;
	json_auto_t *file = text ? json_loadb(text, size, 0, NULL) : NULL;
	if (json_integer_value(json_object_get(file, "version")) > VERSION)
		return -EPROTONOSUPPORT;

	*ret = json_object();
	if (text && !keep_valid(json_object_get(file, "targets"), *ret)) {
		log_warning(LAYOUT_OVERRIDES_FILE " is damaged, and kept as " SET_ASIDE
						  ". Check `profctl status` for targets to enable "
						  "again.");
		file_write_atomic(root_fd, SET_ASIDE, text, size, true);
	}
	return 0;
}

GBytes *overrides_encode(json_t *overrides)
{
	json_auto_t *file = json_pack("{s:i, s:O}", "version", VERSION, "targets", overrides);
	char *text = json_dumps(file, JSON_INDENT(1) | JSON_SORT_KEYS);
	return g_bytes_new_with_free_func(text, strlen(text), free, text);
}
