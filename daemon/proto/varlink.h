/* Builds and frames Varlink messages. A message is a JSON object followed by one NUL. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define PROFD_INTERFACE "io.profd.Profiler"
#define PROFD_DEFAULT_SOCKET "/run/profd/profd.sock"

/* The text of io.profd.Profiler.varlink. */
extern const char varlink_profd_interface[];

/* Removes the first complete message from `input`. Returns 1 with the message in *ret, 0 if more
 * bytes are needed, -EMSGSIZE if the message exceeds max_size, or -EBADMSG if it is not a JSON
 * object. */
int varlink_take(GByteArray *input, size_t max_size, json_t **ret);
void varlink_put(GByteArray *output, const json_t *message);

/* These three build a message and take ownership of `parameters`, which may be NULL. `method` and
 * `error` are full names, including the interface. */
json_t *varlink_call(const char *method, json_t *parameters, bool more);
json_t *varlink_reply(json_t *parameters, bool continues);
json_t *varlink_error(const char *error, json_t *parameters);
/* Builds one of our interface's errors from its short name. Its only parameter is a `message` for
 * people. */
json_t *varlink_errorf(const char *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns a JSON string made from arbitrary bytes by text_printable(). */
json_t *json_text(const char *bytes);
