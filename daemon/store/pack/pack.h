/* The codec. A pack is one or more slots of one target on one host, with shared tables; a slot file
 * is a pack of one. docs/file-format.md gives the bytes. */
#pragma once

#include "store/slot/slot.h"

struct pack_label {
	const char *target;
	const char *host;
};

/* Readers refuse more than this, so that a small file cannot claim unbounded memory. */
#define PACK_MAX_SLOTS (1U << 20)
#define PACK_MAX_ITEMS (1U << 24) /* Entries of one table, or samples of one slot. */
#define PACK_MAX_SECTION_BYTES (256U << 20)
#define PACK_MAX_FILE_BYTES (1U << 30)

/* `slots` are in order of their numbers. Sorts the samples of each by time. */
GBytes *pack_encode(const struct pack_label *label, const struct slot_tables *tables,
		    struct slot *const slots[], size_t n_slots);

struct pack;

/* Reads the label and the summaries, and inflates nothing. Keeps a reference to `bytes`.
 * -EBADMSG: damaged, or not a pack. -EPROTONOSUPPORT: written by a newer version. */
int pack_open(GBytes *bytes, struct pack **ret);
void pack_free(struct pack *p);
DEFINE_AUTO_FREE(pack)

const struct pack_label *pack_label(const struct pack *p);
size_t pack_n_slots(const struct pack *p);
const struct slot_summary *pack_summary(const struct pack *p, size_t index);
/* Adds to a slot's date, in this copy only. */
void pack_correct_date(struct pack *p, size_t index, int64_t correction_ns);

/* A slot's values and events, or NULL if it has none. This inflates nothing. The pack owns the
 * result. It fails as pack_open() does. */
int pack_values(struct pack *p, size_t index, const struct slot_values **ret);

/* Decodes on first use; the pack owns the result. Every index in it has been checked. This and
 * pack_slot() fail as pack_open() does. */
int pack_tables(struct pack *p, const struct slot_tables **ret);
/* Decodes one slot, its samples in order of time. The caller owns it. */
int pack_slot(struct pack *p, size_t index, struct slot **ret);

/* From now on, pack_slot() leaves out the samples of threads whose labels are not wanted, and does
 * not decode them. */
typedef bool pack_labels_fn(void *context, const char *labels);
void pack_select(struct pack *p, pack_labels_fn *wants, void *context);
