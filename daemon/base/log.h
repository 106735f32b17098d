/* Logs one-line messages to stderr, from any thread. Control characters are replaced, since names
 * from profiled programs end up here. Under systemd each line carries its journal priority. */
#pragma once

#include <syslog.h>

void log_message(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)
/* Printed only if PROFD_DEBUG is set. */
#define log_debug(...) log_message(LOG_DEBUG, __VA_ARGS__)
