/* The ranges that retention keeps, a file each in the target's folder. A file's name gives the
 * range and the cause, so a pin holds even if its content is damaged or a full disk had no room for
 * it. */
#pragma once

#include "store/folder/dates.h"
#include "store/ranges.h"

/* The cause of a pin that somebody asked for. All others are incidents. */
#define PIN_MANUAL "manual"
#define PIN_MAX_DETAIL_BYTES 1024
#define PIN_MAX_EXPLANATION_BYTES (16 << 10)

struct pin {
	struct slot_range slots;
	char *cause;       /* Lower-case letters and underscores. */
	int64_t time_ns;   /* Of the first event, or of the request; 0 if that is unknown. */
	uint64_t slot;     /* In which that event was. */
	uint64_t n_events; /* Of this cause, from then to the end of the range. */
	char *detail;      /* What happened, or the user's note. Raw bytes. */
	/* Either may be NULL. Whose incident it is, as labels (store/slot/slot_values.h), and what
	 * was made of it when it happened. */
	char *labels, *explanation;
	int error; /* Why the content could not be read, or 0. */
};

/* An array of struct pin * that owns them. It is kept in order of their first slots. */
GPtrArray *pins_new(void);
/* Adds those of the folder. */
int pins_read(GPtrArray *pins, int dir_fd);
/* Writes a copy of the pin, durably. It replaces one with the same range and cause. */
int pins_put(GPtrArray *pins, int dir_fd, const struct pin *pin);
/* Frees the pin, unless this fails. */
int pins_remove(GPtrArray *pins, int dir_fd, struct pin *pin);

bool pin_is_manual(const struct pin *pin);
/* An incident is dated by its slot's clock, and corrected with it. */
void pin_correct_time(struct pin *pin, const struct dates *dates);
/* The pinned slots as a set; see store/ranges.h. */
GArray *pins_slots(const GPtrArray *pins);
