/* Builds and parses the names of all files and folders under root_path. The caller g_free()s each
 * name that is built. docs/file-format.md lists them. */
#pragma once

#include "store/ranges.h"
#include "store/slot/slot.h"

/* These three are in a target's folder. */
#define LAYOUT_SYMBOLS_DIR "symbols"
#define LAYOUT_DATES_FILE "dates"
#define LAYOUT_SYMBOL_USES_FILE "symbol-uses"
/* In the root: the file that the daemon locks while it writes there. */
#define LAYOUT_LOCK_FILE "lock"
/* In the root: the settings made by `profctl enable` and related commands. */
#define LAYOUT_OVERRIDES_FILE "overrides.json"
#define LAYOUT_VERSIONS_FILE "versions.json"
/* In the root: the folder of `profctl fleet push`, which another user owns. */
#define LAYOUT_FLEET_DIR "fleet"

/* Returns "profile-NAME". */
char *layout_target_dir(const char *target);
/* Returns a pointer to the NAME within "profile-NAME", or NULL if the name is not of that form. */
const char *layout_parse_target_dir(const char *name);

/* Returns a name such as "slot-00042.profile". */
char *layout_slot_name(uint64_t number);

/* A slot file, or a pack. A pack holds every slot of its range. */
struct slot_file {
	struct slot_range slots;
	bool packed;
};

/* Returns the name of a slot file, or that of a pack, such as "pack-00000-00299.profile". */
char *layout_file_name(const struct slot_file *file);
bool layout_parse_file_name(const char *name, struct slot_file *ret);

/* A pin is named like "pin-00012-00072.oom_kill". The parser returns a pointer to the cause within
 * the name, or NULL if the name is not a pin's. */
char *layout_pin_name(struct slot_range slots, const char *cause);
const char *layout_parse_pin_name(const char *name, struct slot_range *ret);

/* The mark is an empty file named like "last-slot-00042". It records the highest number used, so
 * that numbering continues after retention has removed the newest slot. */
char *layout_mark_name(uint64_t number);
bool layout_parse_mark_name(const char *name, uint64_t *ret);

/* The reservation is an empty file named like "reserved-slot-00131". It says that the numbers up to
 * that one may have been used (see store/history/durability.c). */
char *layout_reservation_name(uint64_t number);
bool layout_parse_reservation_name(const char *name, uint64_t *ret);

/* A symbol file is named "HEX.symbols" after its object's id, and is in LAYOUT_SYMBOLS_DIR. */
char *layout_symbols_name(const struct object_id *id);
bool layout_parse_symbols_name(const char *name, struct object_id *ret);
