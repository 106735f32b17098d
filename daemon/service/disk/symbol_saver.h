/* Gets each object's symbol file into the folder of each target that has it in a stack, and has the
 * files improved when debug data arrives later. */
#pragma once

#include "service/disk/writer.h"
#include "service/loop/helpers.h"
#include "track/object.h"

struct symbol_saver;

struct symbol_saver *symbol_saver_new(sd_event *event, struct helpers *helpers,
				      struct writer *writer);
/* Finishes its work first. */
void symbol_saver_free(struct symbol_saver *n);

/* Marks the object as saved for the target, if it is open. Trouble is waited out; if saving fails
 * otherwise, the mark goes again after a while. */
void symbol_saver_save(struct symbol_saver *n, struct object *object, const char *target,
		       unsigned target_id);
/* The same for one that is open. Unless it `trusts_root`, which may be that of another target's
 * container, debug files are looked for on the host only. */
void symbol_saver_save_as(struct symbol_saver *n, struct object *object, const char *target,
			  unsigned target_id, bool trusts_root);
/* Looks for new debug data for the target's files, unless that was done a moment ago. */
void symbol_saver_improve(struct symbol_saver *n, const char *target);

/* Calls back, perhaps at once, when the work that was asked for so far is done: that of the target,
 * or with NULL that of all. Downloads count only `with_downloads`. */
void symbol_saver_wait(struct symbol_saver *n, const char *target, bool with_downloads,
		       done_fn *done, void *context);
/* Whoever waits with that context is not called back. */
void symbol_saver_stop_waiting(struct symbol_saver *n, const void *context);
