/* Walks the YAML tree and the tables of keys.c together. The walk continues after a mistake, so
 * that one run reports them all. The tables bound its depth, so a YAML alias that loops does no
 * harm. */
#include "config/reader.h"

#include "base/text/target_name.h"
#include "base/text/text.h"
#include "config/document.h"
#include "config/keys.h"

#define MAX_MISTAKES 50

struct reader {
	const char *file;
	const struct settings *settings; /* What has been read so far. */
	yaml_document_t document;
	GPtrArray *mistakes;
};

/* A YAML value and its position in the file. */
struct place {
	const yaml_node_t *node;
	size_t line;
	const char *name; /* The key whose value this is. */
	char *path;       /* The full key, such as "targets.web.frequency". */
};

static void place_clear(void *place)
{
	g_free(((struct place *)place)->path);
}

static char *locate(const struct reader *r, const struct place *at, const char *message)
{
	g_autofree char *line = g_strdup_printf("%s:%zu: %s%s%s", r->file, at->line, at->path,
						*at->path ? ": " : "", message);
	return text_printable(line);
}

G_GNUC_PRINTF(3, 4)
static void mistake(struct reader *r, const struct place *at, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	if (r->mistakes->len < MAX_MISTAKES)
		g_ptr_array_add(r->mistakes, locate(r, at, message));
	else if (r->mistakes->len == MAX_MISTAKES)
		g_ptr_array_add(r->mistakes,
				locate(r, at, "this and later mistakes are not shown"));
}

static const char *scalar_text(const yaml_node_t *node)
{
	return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

/* Returns whether the node is an unquoted scalar. */
static bool is_plain(const yaml_node_t *node)
{
	return scalar_text(node) && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool is_null(const yaml_node_t *node)
{
	return is_plain(node) && document_means_null(scalar_text(node));
}

static void add_entry(struct reader *r, const struct place *at, const yaml_node_pair_t *pair,
		      GArray *entries)
{
	const yaml_node_t *key = yaml_document_get_node(&r->document, pair->key);
	const char *name = scalar_text(key) ? scalar_text(key) : "?";
	g_autofree char *path = g_strdup_printf("%s%s%.200s", at->path, *at->path ? "." : "", name);
	struct place entry = {yaml_document_get_node(&r->document, pair->value),
			      key->start_mark.line + 1, name, path};

	if (!scalar_text(key)) {
		mistake(r, &entry, "a key must be a single word");
		return;
	}
	if (strcmp(name, "<<") == 0) {
		mistake(r, &entry,
			"merge keys are not supported; an alias can stand for a whole value");
		return;
	}
	for (guint i = 0; i < entries->len; i++) {
		const struct place *earlier = &g_array_index(entries, struct place, i);
		if (strcmp(earlier->name, name) == 0) {
			mistake(r, &entry, "already given on line %zu; keep one of them",
				earlier->line);
			return;
		}
	}
	entry.path = g_steal_pointer(&path);
	g_array_append_val(entries, entry);
}

/* Returns a struct place for each value of a mapping that may have up to `max` entries. `example`
 * is a valid key, which is shown if the node is not a mapping. */
static GArray *read_entries(struct reader *r, const struct place *at, const char *example, long max)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct place));
	g_array_set_clear_func(entries, place_clear);
	const yaml_node_t *node = at->node;
	if (is_null(node))
		return entries;

	if (node->type != YAML_MAPPING_NODE)
		mistake(r, at,
			"expected keys such as \"%s: ...\", with a space after the colon, not %s",
			example, scalar_text(node) ? "a single value" : "a list");
	else if (node->data.mapping.pairs.top - node->data.mapping.pairs.start > max)
		mistake(r, at, "more than %ld entries", max);
	else
		for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
		     pair < node->data.mapping.pairs.top; pair++)
			add_entry(r, at, pair, entries);
	return entries;
}

static void read_value(struct reader *r, const struct place *at, const struct key *key, void *field)
{
	if (!scalar_text(at->node)) {
		mistake(r, at, "expected a single value, not %s",
			at->node->type == YAML_MAPPING_NODE ? "keys" : "a list");
		return;
	}
	/* The block styles, "|" and ">", end a value with a line break. */
	g_autofree char *text = g_strdup(scalar_text(at->node));
	if (g_str_has_suffix(text, "\n"))
		g_strchomp(text);
	if (is_null(at->node) || !*text) {
		mistake(r, at, "has no value; give it one or remove it");
		return;
	}
	g_autofree char *error = key->type->parse(key, text, field);
	if (error)
		mistake(r, at, "%s", error);
}

static void read_item(struct reader *r, const struct place *at, const struct key *key,
		      GStrvBuilder *items)
{
	g_autofree char *item = NULL;
	read_value(r, at, key, &item);
	g_strv_builder_add(items, item ? item : "");
}

/* A single value is accepted as a list of one item. */
static void read_list(struct reader *r, const struct place *at, const struct key *key,
		      char ***field)
{
	const yaml_node_t *node = at->node;
	g_autoptr(GStrvBuilder) items = g_strv_builder_new();
	if (is_null(node))
		return;
	if (is_plain(node) && strchr(scalar_text(node), ','))
		mistake(r, at, "write a list as [a, b], or put quotes around a value with a comma");
	else if (is_plain(node) && key->type == &value_path &&
		 (strstr(scalar_text(node), ":/") || strstr(scalar_text(node), " /")))
		mistake(r, at, "write a list as [/a, /b], or put quotes around one such path");
	else if (node->type != YAML_SEQUENCE_NODE)
		read_item(r, at, key, items);
	else if (node->data.sequence.items.top - node->data.sequence.items.start >
		 SETTINGS_MAX_ITEMS)
		mistake(r, at, "more than %d entries", SETTINGS_MAX_ITEMS);
	else
		for (const yaml_node_item_t *index = node->data.sequence.items.start;
		     index < node->data.sequence.items.top; index++) {
			struct place item = *at;
			item.node = yaml_document_get_node(&r->document, *index);
			item.line = item.node->start_mark.line + 1;
			read_item(r, &item, key, items);
		}
	g_strfreev(*field);
	*field = g_strv_builder_end(items);
}

static void read_labels(struct reader *r, const struct place *at, const struct key *key,
			char ***field)
{
	g_autoptr(GArray) entries = read_entries(r, at, "region", SETTINGS_MAX_ITEMS);
	g_autoptr(GStrvBuilder) items = g_strv_builder_new();
	for (guint i = 0; i < entries->len; i++) {
		const struct place *entry = &g_array_index(entries, struct place, i);
		if (!*entry->name || strchr(entry->name, '=') || strlen(entry->name) > key->max)
			mistake(r, entry, "a label's name has 1 to %u bytes and no \"=\"",
				(unsigned)key->max);
		g_strv_builder_add(items, entry->name);
		read_item(r, entry, key, items);
	}
	*field = entries->len ? g_strv_builder_end(items) : NULL;
}

static void read_section(struct reader *r, const struct place *at, const struct key *keys,
			 void *base);

static const struct key *find_key(const struct key *keys, const char *name)
{
	for (; keys->name; keys++)
		if (strcmp(keys->name, name) == 0)
			return keys;
	return NULL;
}

static struct target_settings *read_target(struct reader *r, const struct place *at,
					   const struct key *keys)
{
	struct target_settings *t = g_new0(struct target_settings, 1);
	t->name = g_strdup(at->name);
	/* Means unset; settings.c fills in the top-level mode. */
	t->unwind = N_UNWIND_MODES;
	keys_preset(keys, t);
	t->incidents = r->settings->incidents;
	if (!target_name_valid(t->name)) {
		mistake(r, at, "a target's name has " TARGET_NAME_RULE);
		return t;
	}
	if (find_key(keys, t->name) && scalar_text(at->node) && !is_null(at->node)) {
		mistake(r, at, "this key belongs under a target's name; indent it further");
		return t;
	}

	read_section(r, at, keys, t);
	g_autofree char *error = NULL;
	if (!t->selector_written &&
	    selector_normalize(SELECT_UNIT, t->name, &t->selector, &error) < 0)
		mistake(r, at, "a target with no selector is the unit of its name, but %s", error);
	return t;
}

static void read_targets(struct reader *r, const struct place *at, const struct key *key,
			 GPtrArray *targets)
{
	g_autoptr(GArray) entries = read_entries(r, at, "myservice", SETTINGS_MAX_TARGETS);
	for (guint i = 0; i < entries->len; i++)
		g_ptr_array_add(targets, read_target(r, &g_array_index(entries, struct place, i),
						     key->keys));
}

/* Returns the dotted path of the section beneath `keys` that has a key of that name, or NULL. */
static char *find_home(const struct key *keys, const char *name)
{
	for (const struct key *key = keys; key->name; key++) {
		if (!key->keys)
			continue;
		const char *step = key->shape == KEY_TARGETS ? ".NAME" : "";
		if (find_key(key->keys, name))
			return g_strconcat(key->name, step, NULL);
		g_autofree char *below = find_home(key->keys, name);
		if (below)
			return g_strconcat(key->name, step, ".", below, NULL);
	}
	return NULL;
}

static void report_unknown_key(struct reader *r, const struct place *at, const struct key *keys)
{
	g_autofree char *home = find_home(settings_keys, at->name);
	if (find_key(settings_keys, at->name)) {
		mistake(r, at, "this key belongs at the top level");
	} else if (home) {
		mistake(r, at, "this key belongs under %s", home);
	} else {
		g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
		for (; keys->name; keys++)
			g_ptr_array_add(names, (char *)keys->name);
		g_autofree char *advice = keys_suggest(at->name, (const char *const *)names->pdata);
		mistake(r, at, "unknown key; %s", advice);
	}
}

static void read_key(struct reader *r, const struct place *at, const struct key *key, void *field)
{
	switch (key->shape) {
	case KEY_VALUE:
		read_value(r, at, key, field);
		break;
	case KEY_LIST:
		read_list(r, at, key, field);
		break;
	case KEY_LABELS:
		read_labels(r, at, key, field);
		break;
	case KEY_SECTION:
		read_section(r, at, key->keys, field);
		break;
	case KEY_TARGETS:
		read_targets(r, at, key, *(GPtrArray **)field);
		break;
	}
}

static bool has_entry(const GArray *entries, const char *name)
{
	for (guint i = 0; i < entries->len; i++)
		if (strcmp(g_array_index(entries, struct place, i).name, name) == 0)
			return true;
	return false;
}

static void read_keys(struct reader *r, const GArray *entries, const struct key *keys, void *base,
		      bool early)
{
	for (guint i = 0; i < entries->len; i++) {
		const struct place *entry = &g_array_index(entries, struct place, i);
		const struct key *key = find_key(keys, entry->name);
		if (key && key->early == early)
			read_key(r, entry, key, (char *)base + key->offset);
		else if (!key && !early)
			report_unknown_key(r, entry, keys);
	}
}

static void read_section(struct reader *r, const struct place *at, const struct key *keys,
			 void *base)
{
	g_autoptr(GArray) entries = read_entries(r, at, keys->name, SETTINGS_MAX_ITEMS);
	read_keys(r, entries, keys, base, true);
	read_keys(r, entries, keys, base, false);
	for (const struct key *key = keys; key->name && entries->len; key++)
		if (key->required && !has_entry(entries, key->name))
			mistake(r, at, "needs the key %s", key->name);
}

int reader_read(const char *file, const char *text, size_t size, struct settings *s,
		char **ret_error)
{
	g_autoptr(GPtrArray) mistakes = g_ptr_array_new_null_terminated(0, g_free, TRUE);
	struct reader r = {.file = file, .settings = s, .mistakes = mistakes};
	struct place top = {.path = ""};
	g_autofree char *error = NULL;
	if (document_load(text, size, &r.document, &top.line, &error) < 0) {
		*ret_error = locate(&r, &top, error);
		return -EINVAL;
	}

	top.node = yaml_document_get_root_node(&r.document);
	if (top.node) {
		top.line = top.node->start_mark.line + 1;
		read_section(&r, &top, settings_keys, s);
	}
	yaml_document_delete(&r.document);
	if (mistakes->len == 0)
		return 0;
	*ret_error = g_strjoinv("\n", (char **)mistakes->pdata);
	return -EINVAL;
}
