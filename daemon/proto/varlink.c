#include "proto/varlink.h"

#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text/text.h"

int varlink_take(GByteArray *input, size_t max_size, json_t **ret)
{
	/* Nothing is parsed until the message is complete, and the search stops at max_size. A peer
	 * that sends one byte at a time therefore costs one bounded memchr() per byte. */
	size_t window = input->len > max_size ? max_size + 1 : input->len;
	const uint8_t *nul = window ? memchr(input->data, 0, window) : NULL;
	if (!nul)
		return input->len > max_size ? -EMSGSIZE : 0;

	/* jansson gives up at JSON_PARSER_MAX_DEPTH levels, which bounds its recursion. */
	size_t size = (size_t)(nul - input->data);
	json_t *message = json_loadb((const char *)input->data, size, 0, NULL);
	g_byte_array_remove_range(input, 0, (guint)size + 1);
	if (!json_is_object(message)) {
		json_decref(message);
		return -EBADMSG;
	}
	*ret = message;
	return 1;
}

static int append_json(const char *text, size_t size, void *output)
{
	buffer_bytes(output, text, size);
	return 0;
}

void varlink_put(GByteArray *output, const json_t *message)
{
	json_dump_callback(message, append_json, output, JSON_COMPACT);
	buffer_uint(output, 0, 1);
}

static json_t *or_empty(json_t *parameters)
{
	return parameters ? parameters : json_object();
}

json_t *varlink_call(const char *method, json_t *parameters, bool more)
{
	return json_pack("{s:s, s:o, s:o*}", "method", method, "parameters", or_empty(parameters),
			 "more", more ? json_true() : NULL);
}

json_t *varlink_reply(json_t *parameters, bool continues)
{
	return json_pack("{s:o, s:o*}", "parameters", or_empty(parameters), "continues",
			 continues ? json_true() : NULL);
}

json_t *varlink_error(const char *error, json_t *parameters)
{
	return json_pack("{s:s, s:o}", "error", error, "parameters", or_empty(parameters));
}

json_t *varlink_errorf(const char *error, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);

	g_autofree char *name = g_strconcat(PROFD_INTERFACE ".", error, NULL);
	return varlink_error(name, json_pack("{s:o}", "message", json_text(message)));
}

json_t *json_text(const char *bytes)
{
	g_autofree char *text = text_printable(bytes);
	return json_string_nocheck(text);
}
