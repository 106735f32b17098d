/* Histories on real folders, for the store's tests. Times are in seconds from 1970. */
#pragma once

#include "tests/unit/unit.h"

#include "base/clock.h"
#include "store/folder/catalog.h"
#include "store/history/history.h"

#define LIMITS(...) (&(struct history_limits){__VA_ARGS__})
#define SECONDS(n) ((int64_t)(n) * (int64_t)NSEC_PER_SEC)

struct history *open_history(const struct scratch *s);
void restart(const struct scratch *s, struct history **h);
int open_target(const struct history *h, const char *target);
bool exists(const struct scratch *s, const char *path);

/* A slot that ends at end_s and refers to one object. Its samples follow from its number. */
int add(struct history *h, const char *target, uint64_t number, int64_t end_s, uint8_t object);
int add_on_host(struct history *h, const struct pack_label *label, uint64_t number, int64_t end_s,
		uint8_t object);
/* For those the wall clock is the steady one. For this it is offset_s ahead. */
int add_by_clock(struct history *h, const char *target, uint64_t number, int64_t end_s,
		 int64_t offset_s);
/* Slot N ends at start_s + N. */
void add_range(struct history *h, const char *target, int first, int last, int64_t start_s);

/* Applies retention, and removes the symbol files that are then unused. */
void retain(struct history *h, int64_t now_s);
/* Packs all that is due. */
void pack_old(struct history *h, int64_t pack_after_s, int64_t now_s);
int pin(struct history *h, const char *target, uint64_t first, uint64_t last);

/* These are for the target "web". */
void save_symbols(struct history *h, uint8_t object, size_t size);
bool has_symbols(const struct scratch *s, uint8_t object);

/* Appends to the set the slots that a reader finds. Each must be as add() made it, and come once.
 * Returns the number of files that could not be read. */
unsigned read_slots(struct catalog *c, GArray *set);
GArray *read_folder(int dir_fd);
/* `expected` is like "0-4 7 10-12". Both the writer and a reader must agree. */
void assert_slots(const struct history *h, const char *target, const char *expected);
/* The names in the folder that match the glob, sorted, with spaces between. */
void assert_files(const struct scratch *s, const char *folder, const char *glob,
		  const char *expected);
