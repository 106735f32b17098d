/* Turns the settings file's bytes into libyaml's tree, within the limits of settings.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <yaml.h>

/* `text` has a NUL after its `size` bytes. The caller yaml_document_delete()s *ret. On failure it
 * g_free()s *ret_error, which is about line *ret_line. */
int document_load(const char *text, size_t size, yaml_document_t *ret, size_t *ret_line,
		  char **ret_error);

/* Whether that text, unquoted, is YAML's way to say nothing. */
bool document_means_null(const char *text);
