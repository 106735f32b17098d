/* Prints the effective settings as YAML. libyaml does the quoting, so that every value can be read
 * back unchanged. */
#include "config/document.h"
#include "config/keys.h"

static int add_scalar(yaml_document_t *d, const char *text)
{
	return yaml_document_add_scalar(d, NULL, (const yaml_char_t *)text, -1,
					document_means_null(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
								  : YAML_ANY_SCALAR_STYLE);
}

static int add_mapping(yaml_document_t *d)
{
	return yaml_document_add_mapping(d, NULL, YAML_BLOCK_MAPPING_STYLE);
}

static void add_pair(yaml_document_t *d, int mapping, const char *name, int value)
{
	yaml_document_append_mapping_pair(d, mapping, add_scalar(d, name), value);
}

static int add_section(yaml_document_t *d, const struct key *keys, const void *base);

/* This and the add_*() functions below return the new node's id, or 0 if there is nothing to
 * print. */
static int add_list(yaml_document_t *d, char *const *items)
{
	int list = items ? yaml_document_add_sequence(d, NULL, YAML_FLOW_SEQUENCE_STYLE) : 0;
	for (; items && *items; items++)
		yaml_document_append_sequence_item(d, list, add_scalar(d, *items));
	return list;
}

static int add_labels(yaml_document_t *d, char *const *items)
{
	int mapping = items ? add_mapping(d) : 0;
	for (; items && *items; items += 2)
		add_pair(d, mapping, items[0], add_scalar(d, items[1]));
	return mapping;
}

static int add_targets(yaml_document_t *d, const struct key *keys, const GPtrArray *targets)
{
	int mapping = add_mapping(d);
	for (guint i = 0; i < targets->len; i++) {
		const struct target_settings *t = targets->pdata[i];
		add_pair(d, mapping, t->name, add_section(d, keys, t));
	}
	return mapping;
}

static int add_field(yaml_document_t *d, const struct key *key, const void *field)
{
	switch (key->shape) {
	case KEY_LIST:
		return add_list(d, *(char **const *)field);
	case KEY_LABELS:
		return add_labels(d, *(char **const *)field);
	case KEY_SECTION:
		return add_section(d, key->keys, field);
	case KEY_TARGETS:
		return add_targets(d, key->keys, *(GPtrArray *const *)field);
	case KEY_VALUE:
		break;
	}
	g_autofree char *text = key->type->format(key, field);
	return text ? add_scalar(d, text) : 0;
}

static bool has_values(const struct key *keys, const void *base)
{
	for (const struct key *key = keys; key->name; key++) {
		if (key->shape == KEY_LIST && !*(char **const *)((const char *)base + key->offset))
			continue;
		if (key->shape != KEY_VALUE)
			return true;
		g_autofree char *text = key->type->format(key, (const char *)base + key->offset);
		if (text)
			return true;
	}
	return false;
}

static int add_section(yaml_document_t *d, const struct key *keys, const void *base)
{
	int mapping = has_values(keys, base) ? add_mapping(d) : 0;
	for (const struct key *key = keys; mapping && key->name; key++) {
		int value = add_field(d, key, (const char *)base + key->offset);
		if (value)
			add_pair(d, mapping, key->name, value);
	}
	return mapping;
}

static int append_text(void *text, unsigned char *bytes, size_t size)
{
	g_string_append_len(text, (const char *)bytes, (gssize)size);
	return 1;
}

char *settings_format(const struct settings *s)
{
	yaml_document_t document;
	yaml_emitter_t emitter;
	if (!yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) ||
	    !yaml_emitter_initialize(&emitter))
		abort();
	add_section(&document, settings_keys, s);

	GString *text = g_string_new(NULL);
	yaml_emitter_set_output(&emitter, append_text, text);
	yaml_emitter_set_unicode(&emitter, 1);
	yaml_emitter_set_width(&emitter, -1);
	/* The emitter takes ownership of the document, and fails only if memory runs out. */
	if (!yaml_emitter_dump(&emitter, &document))
		abort();
	yaml_emitter_delete(&emitter);
	return g_string_free(text, FALSE);
}
