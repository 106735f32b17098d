/* The namer turns stored frames into a profile's objects, functions and frames.
 *
 * A site is a stored frame in a form that does not depend on its pack: an object and an offset for
 * native code, and otherwise the stored name, file and line. Each site is named only once, however
 * many packs have it. Naming is lazy, so a symbol file is opened only when a site in its object is
 * named. A native site can yield several frames, because of inlining. */
#pragma once

#include "query/model/profile.h"
#include "query/read/merged.h"
#include "query/read/source.h"

struct namer;

struct namer *namer_new(struct profile *profile, struct reply *reply);
void namer_free(struct namer *n);

/* Returns the site of one of a pack's frames. Equal frames in different packs of a source have the
 * same site. This does not look up any symbols. */
uint32_t namer_site(struct namer *n, const struct source *source, const struct slot_tables *tables,
		    uint32_t frame);

/* Returns the site as it is when `caller` has called it. That is another site if its code belongs
 * to several folded functions, and the call tells which. `caller` must itself be a result of this
 * function, or PROFILE_NONE. */
uint32_t namer_called_site(struct namer *n, uint32_t caller, uint32_t site);
/* Returns a native site's file offset, in its variant (store/symbols/symbols_variant.h). */
uint64_t namer_offset(const struct namer *n, uint32_t site);

/* Consecutive frames of the profile: a real function, then those inlined into it. */
struct frame_run {
	uint32_t first, n_frames;
};

/* Returns the site's frames in the profile, and names the site if it has not been named yet. */
struct frame_run namer_frames(struct namer *n, uint32_t site);

/* Looks up a native site in its symbol file. If that fails, *ret has one frame without a name. */
void namer_locate(struct namer *n, uint32_t site, struct symbols_location *ret);
/* Names the native frames of a fleet's sums from the symbols that came with them, so that no symbol
 * file is needed. */
void namer_take_merged(struct namer *n, const struct merged *m);

/* Returns a frame of the same function that has neither line nor address. */
uint32_t namer_bare_frame(struct namer *n, uint32_t frame);
/* Returns the frame of the FUNCTION_MARKER with that label. */
uint32_t namer_marker(struct namer *n, const char *label);
