/* A pin is a range of slots that retention must keep. Each pin is a file in the target's folder.
 * The file's name gives the range and the cause, so a pin holds even if its content is damaged or a
 * full disk had no room for the content. */
#pragma once

#include "store/folder/dates.h"
#include "store/ranges.h"

/* The cause of a pin that a user asked for. Pins with any other cause are incidents. */
#define PIN_MANUAL "manual"
#define PIN_MAX_DETAIL_BYTES 1024
#define PIN_MAX_EXPLANATION_BYTES (16 << 10)

struct pin {
	struct slot_range slots;
	char *cause;       /* Lower-case letters and underscores. */
	int64_t time_ns;   /* The wall-clock time of the first event or of the request, or 0. */
	uint64_t slot;     /* The slot in which the first event happened. */
	uint64_t n_events; /* The number of events of this cause and service. */
	char *detail;      /* What happened, or the user's note. Raw bytes. */
	/* The labels (store/slot/labels.h) of the service that the incident concerns, and the
	 * explanation that was worked out when it happened. Either may be NULL. */
	char *labels, *explanation;
	int error; /* Why the content could not be read, or 0. */
	/* The wall-clock time of the last of the events, or 0 if that is not known. In the first
	 * pin of a crash loop it lies beyond the range (store/history/pinning.c). */
	int64_t last_time_ns;

	/* These two are set in the pins of an array, and ignored in a pin that is passed in. */
	char *service;   /* From the labels, or "". */
	unsigned serial; /* Tells apart the files of pins with the same range and cause. */
};

/* Returns an empty array of struct pin *, which owns its pins and is kept sorted by first slot. */
GPtrArray *pins_new(void);
/* Reads the folder's pins into the array. */
int pins_read(GPtrArray *pins, int dir_fd);
/* Writes the pin to the folder, syncs it, and adds a copy to the array. It replaces a pin with the
 * same range, cause and service. */
int pins_put(GPtrArray *pins, int dir_fd, const struct pin *pin);
/* Deletes the pin's file. On success, the pin is also removed from the array and freed. */
int pins_remove(GPtrArray *pins, int dir_fd, struct pin *pin);

/* Returns the name of the file of a pin in an array. The caller g_free()s it. */
char *pin_file_name(const struct pin *pin);
bool pin_is_manual(const struct pin *pin);
/* Applies the date correction of an incident's slot to the incident's time. */
void pin_correct_time(struct pin *pin, const struct dates *dates);
/* Returns a new set (store/ranges.h) of all pinned slots. */
GArray *pins_slots(const GPtrArray *pins);
