/* Runs the commands that send one Query and present its answer. */
#pragma once

#include "cli/show/destination.h"
#include "cli/show/page.h"

/* The exit status if the answer was written, but may lack a part of the fleet. */
#define REPORT_EXIT_PARTIAL 3

command_function report_run;
/* Like report_run(), with all slots as the default range. */
command_function report_run_all;

/* Sends the question to the daemon, or to a child process for --dir and --fleet, and puts the
 * answer on the page. If `dir` is not NULL, that folder is read instead. Sets *ret to the last
 * reply. */
int report_ask(const struct arguments *a, const char *dir, json_t *question, struct page *page,
	       json_t **ret, char **ret_error);
/* Like report_ask(), but makes its own page and writes it to the destination. */
int report_write(const struct arguments *a, const char *dir, json_t *question,
		 struct destination *d, char **ret_error);
/* Like report_run(), with n_newest as the default range; see question_build(). */
int report_run_newest(const struct arguments *a, unsigned n_newest, char **ret_error);
