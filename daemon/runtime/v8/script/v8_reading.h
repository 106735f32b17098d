/* Makes the listing of one script: finds its text, and then its source map. This runs on a worker
 * thread, in the two phases of an inspection. */
#pragma once

#include "base/os/rights.h"
#include "runtime/v8/script/v8_script.h"
#include "track/files/stall.h"

/* Whose rights a process's files are opened with. */
struct v8_user {
	uid_t uid;
	gid_t gid;
	bool reads_all;
	struct stall_place root; /* The rights hold only beneath this root. */
};

#define V8_ANY_USER ((struct v8_user){RIGHTS_NO_ID, RIGHTS_NO_ID})

struct v8_reading {
	const struct v8_script_facts *facts;
	size_t max_bytes; /* For the listing. */
	bool is_gone;     /* The pid is no longer that of the script's process. */

	struct v8_listing listing;
	const char *note; /* Tells the user what is missing from the listing, and why; or NULL. */

	/* A source map that has been found, and not yet converted. */
	int map_fd;
	char *map_folder;
	bool is_map_guessed; /* The script does not name it. */
};

extern const char v8_reading_no_room[];

/* Updates `user`, if the process is still there. */
void v8_reading_identify(const struct inspected *process, struct v8_user *user);
/* Does all that needs the process or its root. */
void v8_reading_gather(struct v8_reading *r, const struct inspected *process,
		       const struct v8_user *user);
/* Converts and closes `map_fd`, which must be open. */
void v8_reading_convert_map(struct v8_reading *r, const struct elf_options *options);
void v8_reading_clear(struct v8_reading *r);
