/* The convention for errors that a user will see. A function that fails returns a negative errno
 * and puts a message in *ret_error. The program's main() prints the message and chooses the exit
 * status. */
#pragma once

#include <errno.h>
#include <glib.h>

/* The errno for wrong usage. No system call that we make returns it. */
#define EUSAGE EBADRQC

/* Formats a message into *ret_error and evaluates to -error, or to -EIO if `error` is not
 * positive. */
#define fail_with(ret_error, error, ...)                     \
	({                                                   \
		int failure_ = (error);                      \
		*(ret_error) = g_strdup_printf(__VA_ARGS__); \
		failure_ > 0 ? -failure_ : -EIO;             \
	})

#define fail_usage(ret_error, ...) fail_with(ret_error, EUSAGE, __VA_ARGS__)

/* Prints the message, or the text of the errno if it is NULL, and returns the exit status. */
int failure_report(int r, const char *message);
