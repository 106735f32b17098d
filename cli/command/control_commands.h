/* The commands that change what is recorded. */
#pragma once

#include <jansson.h>

#include "cli/args/arguments.h"

command_function control_enable;
command_function control_disable;
command_function control_pause;
command_function control_resume;
command_function control_reset;

/* Adds --frequency, --unwind and --wall or --no-wall to the parameters of an Enable. */
int control_add_sampling(const struct arguments *a, json_t *parameters, char **ret_error);
