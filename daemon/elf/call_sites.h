/* Where to put a probe so that it is hit exactly once a call. */
#pragma once

#include <glib.h>
#include <libelf.h>

#include "track/calls/call_site.h"

/* A struct call_site for each function of ELF_JOB_CALL_SITES' argument. */
GArray *call_sites_place(Elf *elf, const char *functions);
/* A struct python_call_site for each function__entry probe. Empty unless all can be read. */
GArray *call_sites_of_python(Elf *elf);
