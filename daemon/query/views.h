/* Dispatches a request to its view or export. views.c has the table of them, and does the work that
 * they share: opening the sources, loading the profile, and writing the heading and the footer. */
#pragma once

#include "query/reply/request.h"

/* Answers the request. The NULL-terminated `names` name the sources, which are open as the
 * descriptors from `first_fd` on. */
void views_answer(const struct request *request, char *const names[], int first_fd,
		  struct reply *reply);
