/* The table of views and exports, and what is done around each. */
#pragma once

#include "query/reply/request.h"

/* Answers the request from the sources that the NULL-terminated `names` and their descriptors give.
 */
void views_answer(const struct request *request, char *const names[], int first_fd,
		  struct reply *reply);
