/* Saves an object's symbol file into the folder of each target that has the object in a stack, and
 * has the files improved when debug data becomes available later. Slots store native frames as an
 * object and an offset, and these files give the frames their names. */
#pragma once

#include "service/disk/writer.h"
#include "service/loop/helpers.h"
#include "track/object.h"

struct symbol_saver;

struct symbol_saver *symbol_saver_new(sd_event *event, struct helpers *helpers,
				      struct writer *writer);
/* Waits for the running and queued jobs, and frees the symbol saver. */
void symbol_saver_free(struct symbol_saver *saver);

/* Starts saving the object's symbol file for the target, and marks the object as saved for it. Does
 * nothing if the object is closed. Temporary failures (track/files/trouble.h) are retried. After
 * any other failure, the mark is cleared after a while, so that a later sample tries again. */
void symbol_saver_save(struct symbol_saver *saver, struct object *object, const char *target,
		       unsigned target_id);
/* Like symbol_saver_save(), but the object must be open. It may have been opened through another
 * target's container, so debug files are searched for under its root only if `trusts_root`, and
 * otherwise only on the host. */
void symbol_saver_save_as(struct symbol_saver *saver, struct object *object, const char *target,
			  unsigned target_id, bool trusts_root);
/* Containers share an object's symbol file, but each may have debug files that the first one
 * lacked. This searches the image of the one in which `pid` runs, once. `home` tells it from
 * others. */
void symbol_saver_search_image(struct symbol_saver *saver, struct object *object,
			       const char *target, unsigned target_id, uint64_t home, pid_t pid);
/* Looks for new debug data for the target's files, unless that was done a moment ago. */
void symbol_saver_improve(struct symbol_saver *saver, const char *target);

/* Calls `done`, perhaps at once, when the work requested so far for `target` is finished, or with
 * NULL the work for all targets. It waits for downloads only if `with_downloads`. */
void symbol_saver_wait(struct symbol_saver *saver, const char *target, bool with_downloads,
		       done_fn *done, void *context);
/* Cancels the symbol_saver_wait() that was given `context`, if it is still pending. */
void symbol_saver_stop_waiting(struct symbol_saver *saver, const void *context);
