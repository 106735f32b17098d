/* What every unit test includes: cmocka, and a scratch folder as a fixture. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct scratch {
	char *path;
	int fd;
};

int scratch_setup(void **state);
int scratch_teardown(void **state);

/* A test whose *state is an empty struct scratch, removed afterwards. */
#define scratch_test(f) cmocka_unit_test_setup_teardown(f, scratch_setup, scratch_teardown)
