/* Says which sets of labels a request wants: those of the service that NAME stands for, and those
 * that match --service. */
#pragma once

#include "query/reply/request.h"

/* Without a choice of services, all labels are wanted, and so is "". With one, "" is not. The
 * answers are cached, so this is cheap to call for every value of every slot. */
bool wanted_labels(const struct filter *f, const char *labels);
/* The same, as a pack_labels_fn whose context is the filter. */
bool wanted_by_filter(void *filter, const char *labels);

/* Whether a service's name matches a glob, or is spelled just like it. A backslash is an ordinary
 * character, as in systemd's names, and "web.service" stands for "web". */
bool wanted_matches(const char *glob, const char *service);
