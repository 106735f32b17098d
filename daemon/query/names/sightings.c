#include "query/names/sightings.h"

/* A program that forks for each request has no bound on its processes. Once there are
 * MAX_SIGHTINGS, a function gains further processes only while it has fewer than FEW_PROCESSES. */
#define MAX_SIGHTINGS 2000000
#define FEW_PROCESSES 32

struct process_key {
	const char *host;
	uint64_t pid;
};

void sightings_init(struct sightings *s)
{
	*s = (struct sightings){
		.process_keys = INTERN_INIT(struct process_key),
		.lives = g_array_new(FALSE, FALSE, sizeof(struct process_life)),
		.in_processes = INTERN_INIT(struct sighting),
		.from_callers = INTERN_INIT(struct sighting),
		.n_processes = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
	};
}

void sightings_clear(struct sightings *s)
{
	intern_clear(&s->process_keys);
	g_array_unref(s->lives);
	intern_clear(&s->in_processes);
	intern_clear(&s->from_callers);
	g_array_unref(s->n_processes);
}

uint32_t sightings_process(struct sightings *s, const char *host, uint32_t pid)
{
	uint32_t index = intern_add(&s->process_keys, &(struct process_key){host, pid});
	if (index == s->lives->len)
		g_array_append_vals(s->lives, &(struct process_life){host, INT64_MAX, INT64_MIN},
				    1);
	return index;
}

void sightings_note_life(struct sightings *s, uint32_t process, int64_t wall_ns)
{
	struct process_life *life = &g_array_index(s->lives, struct process_life, process);
	life->first_ns = MIN(life->first_ns, wall_ns);
	life->last_ns = MAX(life->last_ns, wall_ns);
}

void sightings_note_stack(struct sightings *s, const struct profile *p, const GArray *frames,
			  uint32_t process)
{
	g_array_set_size(s->n_processes, p->functions->len);
	for (guint i = 0; i < frames->len; i++) {
		const uint32_t *frame = &g_array_index(frames, uint32_t, i);
		uint32_t function = profile_frame(p, *frame)->function;
		uint32_t caller = i + 1 < frames->len ? frame[1] : PROFILE_NONE;
		intern_add(&s->from_callers, &(struct sighting){function, caller});

		uint32_t *count = &g_array_index(s->n_processes, uint32_t, function);
		uint32_t n_before = s->in_processes.n_items;
		if (process != PROFILE_NONE && (n_before < MAX_SIGHTINGS || *count < FEW_PROCESSES))
			*count += intern_add(&s->in_processes,
					     &(struct sighting){function, process}) == n_before;
	}
}
