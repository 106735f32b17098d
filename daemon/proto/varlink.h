/* Varlink's framing: a message is a JSON object followed by one NUL. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define PROFD_INTERFACE "io.profd.Profiler"
#define PROFD_DEFAULT_SOCKET "/run/profd/profd.sock"

/* The text of io.profd.Profiler.varlink. */
extern const char varlink_profd_interface[];

/* Takes the first whole message off the front of `input`. Returns 1 and the message; 0 if more
 * bytes are needed; -EMSGSIZE past max_size; -EBADMSG for anything but a JSON object. */
int varlink_take(GByteArray *input, size_t max_size, json_t **ret);
void varlink_put(GByteArray *output, const json_t *message);

/* Each takes over `parameters`, which may be NULL. `method` and `error` are full names. */
json_t *varlink_call(const char *method, json_t *parameters, bool more);
json_t *varlink_reply(json_t *parameters, bool continues);
json_t *varlink_error(const char *error, json_t *parameters);
/* One of our interface's errors, by its short name. Each has just a `message` for people. */
json_t *varlink_errorf(const char *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A JSON string from any bytes, made printable. */
json_t *json_text(const char *bytes);
