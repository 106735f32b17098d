/* The names of everything under root_path. The caller g_free()s each name. */
#pragma once

#include "store/ranges.h"
#include "store/slot/slot.h"

/* In a target's folder. */
#define LAYOUT_SYMBOLS_DIR "symbols"
#define LAYOUT_DATES_FILE "dates"
#define LAYOUT_SYMBOL_USES_FILE "symbol-uses"
/* In the root: held by the daemon that writes there. */
#define LAYOUT_LOCK_FILE "lock"
/* In the root: what `profctl enable` and its kin have set. */
#define LAYOUT_OVERRIDES_FILE "overrides.json"
/* In the root: the folder of `profctl fleet push`, which another user owns. */
#define LAYOUT_FLEET_DIR "fleet"

/* "profile-NAME" */
char *layout_target_dir(const char *target);
/* The NAME inside such a name, or NULL. */
const char *layout_parse_target_dir(const char *name);

/* "slot-00042.profile" */
char *layout_slot_name(uint64_t number);

/* A slot file, or a pack. A pack holds every slot of its range. */
struct slot_file {
	struct slot_range slots;
	bool packed;
};

/* A slot's name, or "pack-00000-00299.profile". */
char *layout_file_name(const struct slot_file *file);
bool layout_parse_file_name(const char *name, struct slot_file *ret);

/* "pin-00012-00072.oom_kill". Parsing returns the cause inside the name, or NULL. */
char *layout_pin_name(struct slot_range slots, const char *cause);
const char *layout_parse_pin_name(const char *name, struct slot_range *ret);

/* "last-slot-00042": an empty file that keeps the count once retention has taken the newest. */
char *layout_mark_name(uint64_t number);
bool layout_parse_mark_name(const char *name, uint64_t *ret);

/* "reserved-slot-00131": an empty file. Numbers up to that one may have been used. */
char *layout_reservation_name(uint64_t number);
bool layout_parse_reservation_name(const char *name, uint64_t *ret);

/* "HEX.symbols", in LAYOUT_SYMBOLS_DIR. */
char *layout_symbols_name(const struct object_id *id);
bool layout_parse_symbols_name(const char *name, struct object_id *ret);
