#include "store/slot/labels.h"

#include <glib.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/text/text.h"

#define ENDING_BYTES 9

/* A value that is cut ends with a hash of the whole, so that two long names stay two. */
static char *bounded(const char *value)
{
	char *text = text_printable(value);
	size_t length = strlen(text);
	if (length <= LABEL_MAX_BYTES)
		return text;
	unsigned long hash = crc32_z(0, (const Bytef *)text, length);
	char *end = g_utf8_find_prev_char(text, text + LABEL_MAX_BYTES - ENDING_BYTES + 1);
	g_snprintf(end, ENDING_BYTES + 1, "~%08lx", hash);
	return text;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct label *)a)->key, ((const struct label *)b)->key);
}

char *labels_encode(const struct label labels[], size_t n_labels)
{
	g_autofree struct label *sorted = g_memdup2(labels, n_labels * sizeof(*labels));
	if (sorted)
		qsort(sorted, n_labels, sizeof(*sorted), compare_keys);
	GString *text = g_string_new(NULL);
	for (const struct label *l = sorted; l && l < sorted + n_labels; l++) {
		if (!l->value || !*l->value)
			continue;
		g_autofree char *value = bounded(l->value);
		g_string_append_printf(text, "%s%s=", text->len ? "&" : "", l->key);
		g_string_append_uri_escaped(text, value, "/:@", TRUE);
	}
	return g_string_free(text, FALSE);
}

char *labels_get(const char *labels, const char *key)
{
	size_t length = strlen(key);
	for (const char *at = labels, *end; *at; at = end + (*end == '&')) {
		end = strchrnul(at, '&');
		if (strncmp(at, key, length) != 0 || at[length] != '=')
			continue;
		g_autofree char *value = g_uri_unescape_segment(at + length + 1, end, NULL);
		return value && *value ? text_printable(value) : NULL;
	}
	return NULL;
}

char *labels_get_container(const char *labels)
{
	g_autofree char *container = labels_get(labels, LABEL_CONTAINER);
	g_autofree char *pod = labels_get(labels, LABEL_POD);
	g_autofree char *space = labels_get(labels, LABEL_NAMESPACE);
	if (!container || !pod)
		return g_steal_pointer(&container);
	return g_strconcat(space ?: "", space ? "/" : "", pod, "/", container, NULL);
}
