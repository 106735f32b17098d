/* The commands that ask one Query and present its answer. */
#pragma once

#include "cli/show/destination.h"
#include "cli/show/page.h"

/* The exit status after an answer that was written, but may lack a part of the fleet. */
#define REPORT_EXIT_PARTIAL 3

command_function report_run;
/* With all slots as the default range. */
command_function report_run_all;

/* Asks the daemon, or the folders of --dir, and puts the answer on the page. `dir` stands in for
 * both unless it is NULL. Gives the last reply. */
int report_ask(const struct arguments *a, const char *dir, json_t *question, struct page *page,
	       json_t **ret, char **ret_error);
/* The same, on a page of its own that goes to the destination. */
int report_write(const struct arguments *a, const char *dir, json_t *question,
		 struct destination *d, char **ret_error);
/* report_run() with another default range, as question_build() takes it. */
int report_run_newest(const struct arguments *a, unsigned n_newest, char **ret_error);
