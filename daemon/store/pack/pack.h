/* Encodes and decodes packs, the format in which slots are stored. A pack holds one or more slots
 * of one target on one host, and they share one set of tables. A slot file is a pack of one slot.
 * docs/file-format.md gives the bytes. */
#pragma once

#include "store/slot/slot.h"

struct pack_label {
	const char *target;
	const char *host;
};

/* Readers refuse more than this, so that a small file cannot claim unbounded memory. */
#define PACK_MAX_SLOTS (1U << 20)
#define PACK_MAX_ITEMS (1U << 24) /* The entries of one table, or the samples of one slot. */
#define PACK_MAX_SECTION_BYTES (256U << 20)
#define PACK_MAX_FILE_BYTES (1U << 30)

/* Encodes the slots, which must be in order of their numbers. As a side effect, it sorts each
 * slot's samples by time. */
GBytes *pack_encode(const struct pack_label *label, const struct slot_tables *tables,
		    struct slot *const slots[], size_t n_slots);

struct pack;

/* Reads the label and the summaries, which needs no decompression. Keeps a reference to `bytes`.
 * Returns -EBADMSG if they are damaged or not a pack, and -EPROTONOSUPPORT if a newer version wrote
 * them. */
int pack_open(GBytes *bytes, struct pack **ret);
void pack_free(struct pack *p);
DEFINE_AUTO_FREE(pack)

const struct pack_label *pack_label(const struct pack *p);
size_t pack_n_slots(const struct pack *p);
const struct slot_summary *pack_summary(const struct pack *p, size_t index);
/* Adds a correction to a slot's start time. Only the summary in memory changes. */
void pack_correct_date(struct pack *p, size_t index, int64_t correction_ns);

/* Sets *ret to a slot's values and events, or to NULL if it has none. This needs no decompression.
 * The caller frees the result. Fails as pack_open() does. */
int pack_values(struct pack *p, size_t index, struct slot_values **ret);

/* Sets *ret to the strings and series of the pack's values, as sums with no runs. This decodes no
 * slot. Fails as pack_open() does. */
struct pack_sums;
int pack_value_names(const struct pack *p, struct pack_sums **ret);

/* Returns the pack's tables, which are decoded on first use and owned by the pack. Every index in
 * them has been validated. This and pack_slot() fail as pack_open() does. */
int pack_tables(struct pack *p, const struct slot_tables **ret);
/* Decodes one slot, with its samples in order of time. The caller owns the result. */
int pack_slot(struct pack *p, size_t index, struct slot **ret);
/* The same without its values and events, for a caller that has read those already. */
int pack_slot_body(struct pack *p, size_t index, struct slot **ret);

/* Sets a filter. From then on, pack_slot() skips the samples of threads whose labels `wants`
 * rejects, without decoding them. It and pack_values() also leave out the values and events that
 * have such labels. */
typedef bool pack_labels_fn(void *context, const char *labels);
void pack_select(struct pack *p, pack_labels_fn *wants, void *context);
