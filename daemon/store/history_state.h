/* What history.c and retention.c share. */
#pragma once

#include "store/history.h"
#include "store/idle_symbols.h"
#include "store/stock.h"

/* A target that has a folder, or limits. No descriptor is kept, since there may be hundreds. */
struct history_target {
	char *name;
	bool has_folder;
	struct stock stock;
	struct idle_symbols *idle_symbols;
	uint64_t symbols_bytes;
	struct history_limits limits;
	bool stuck; /* In this round of retention, removing its oldest slot has failed. */
};

/* The targets whose symbols folder has been handed out, from whichever thread. */
struct history_claims {
	GMutex mutex;
	GHashTable *names;
};

struct history {
	char *root_path;
	int root_fd, lock_fd;
	GPtrArray *targets;  /* struct history_target *, which it owns. */
	GHashTable *by_name; /* The same. */
	struct history_limits limits;
	struct history_claims *claims;
};

/* Returns the descriptor. */
int history_open_target(const struct history *h, const struct history_target *t);
/* Removes the symbol files that no slot refers to, unless the target may be being recorded. */
void history_sweep_symbols(struct history *h, struct history_target *t, int dir_fd);
/* Forgets what was in the target's folder, once that is gone. */
void history_forget_folder(struct history_target *t);
