/* Records where interpreted and JIT-compiled functions were seen: in which processes, and called
 * from which frames. A slot does not say which version of a source file ran, so lineage.c uses this
 * evidence to tell the versions of a function from other functions of the same name. */
#pragma once

#include "query/model/profile.h"

struct process_life {
	const char *host;
	int64_t first_ns, last_ns; /* The starts of the first and last slots that sampled it. */
};

/* `other` is a process, or the caller's frame, which may be PROFILE_NONE. */
struct sighting {
	uint32_t function, other;
};

struct sightings {
	struct intern process_keys;
	GArray *lives;                            /* struct process_life, for each process. */
	struct intern in_processes, from_callers; /* struct sighting */
	GArray *n_processes;                      /* uint32_t, for each function. */
};

void sightings_init(struct sightings *s);
void sightings_clear(struct sightings *s);

/* Returns the index of a process, and adds it if it is new. `host` is one of the profile's
 * strings. */
uint32_t sightings_process(struct sightings *s, const char *host, uint32_t pid);
void sightings_note_life(struct sightings *s, uint32_t process, int64_t wall_ns);
/* Records a stack's functions and their callers. `frames` holds uint32_t, innermost first, and has
 * only the frames with a source file and no object. `process` may be PROFILE_NONE. */
void sightings_note_stack(struct sightings *s, const struct profile *p, const GArray *frames,
			  uint32_t process);
