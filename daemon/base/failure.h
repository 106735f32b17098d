/* A function that fails returns a negative errno and puts a message for the user in *ret_error.
 * The program's main() prints it and chooses the exit status. */
#pragma once

#include <errno.h>
#include <glib.h>

/* Wrong usage. No system call that we make returns this. */
#define EUSAGE EBADRQC

#define fail_with(ret_error, error, ...)                     \
	({                                                   \
		int failure_ = (error);                      \
		*(ret_error) = g_strdup_printf(__VA_ARGS__); \
		failure_ > 0 ? -failure_ : -EIO;             \
	})

#define fail_usage(ret_error, ...) fail_with(ret_error, EUSAGE, __VA_ARGS__)

/* Prints the message, which may be NULL, and returns the exit status. */
int failure_report(int r, const char *message);
