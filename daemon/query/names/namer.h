/* Turns stored frames into a profile's objects, functions and frames. Each distinct stored frame, a
 * site, is named once, and a symbol file is opened only when a site in it is named. */
#pragma once

#include "query/model/profile.h"
#include "query/read/merged.h"
#include "query/read/source.h"

struct namer;

struct namer *namer_new(struct profile *profile, struct reply *reply);
void namer_free(struct namer *n);

/* The site of a frame of a pack, which is the same in every pack. Names nothing yet. */
uint32_t namer_site(struct namer *n, const struct source *source, const struct slot_tables *tables,
		    uint32_t frame);

/* Consecutive frames of the profile: a real function, then those inlined into it. */
struct frame_run {
	uint32_t first, n_frames;
};

struct frame_run namer_frames(struct namer *n, uint32_t site);

/* What the symbol file says of a native site. */
void namer_locate(struct namer *n, uint32_t site, struct symbols_location *ret);
/* Names the native frames of its tables, which then need no source. */
void namer_take_merged(struct namer *n, const struct merged *m);

/* A frame of the same function that has neither line nor address. */
uint32_t namer_bare_frame(struct namer *n, uint32_t frame);
/* The frame of a FUNCTION_MARKER. */
uint32_t namer_marker(struct namer *n, const char *label);
