/* Parses the bytes of the settings file into a libyaml document tree, enforcing the limits in
 * settings.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <yaml.h>

/* `text` must have a NUL after its `size` bytes. On success the caller frees *ret with
 * yaml_document_delete(). On failure *ret_error describes a mistake on line *ret_line, and the
 * caller g_free()s it. */
int document_load(const char *text, size_t size, yaml_document_t *ret, size_t *ret_line,
		  char **ret_error);

/* Returns whether YAML reads that text as null when it is unquoted. */
bool document_means_null(const char *text);
