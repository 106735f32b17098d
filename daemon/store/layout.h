/* The names of everything under root_path. The caller g_free()s each name. */
#pragma once

#include "store/slot.h"

/* In a target's folder. */
#define LAYOUT_SYMBOLS_DIR "symbols"
#define LAYOUT_IDLE_SYMBOLS_FILE "idle-symbols"
/* In the root: held by the daemon that writes there. */
#define LAYOUT_LOCK_FILE "lock"
/* In the root: what `profctl enable` and its kin have set. */
#define LAYOUT_OVERRIDES_FILE "overrides.json"

/* "profile-NAME" */
char *layout_target_dir(const char *target);
/* The NAME inside such a name, or NULL. */
const char *layout_parse_target_dir(const char *name);

/* "slot-00042.profile" */
char *layout_slot_name(uint64_t number);
bool layout_parse_slot_name(const char *name, uint64_t *ret);

/* "last-slot-00042": an empty file that keeps the count once retention has taken every slot. */
char *layout_mark_name(uint64_t number);
bool layout_parse_mark_name(const char *name, uint64_t *ret);

/* "HEX.symbols", in LAYOUT_SYMBOLS_DIR. */
char *layout_symbols_name(const struct object_id *id);
bool layout_parse_symbols_name(const char *name, struct object_id *ret);
