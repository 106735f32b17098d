#include "store/slot/slot_owner.h"

#include "base/buffer.h"
#include "store/slot/slot.h"

/* This order is part of the format, so add fields at the end. A uid or gid is stored plus one, so
 * that an absent field does not read as root. */
enum field {
	FIELD_STARTED,
	FIELD_UID,
	FIELD_GID,
	FIELD_FLAGS,
	FIELD_MACHINE,
	FIELD_HOME,
	FIELD_INNER_UID,
	FIELD_INNER_GID,
	N_FIELDS
};

static void combine_ids(uint32_t *uid, uint32_t *gid, uint32_t other_uid, uint32_t other_gid)
{
	if (*uid && other_uid && *uid != other_uid) {
		*uid = *gid = RIGHTS_NO_ID;
	} else if (!*uid && other_uid) {
		*uid = other_uid;
		*gid = other_gid;
	} else if (*uid == other_uid && *gid != other_gid) {
		*gid = RIGHTS_NO_ID;
	}
}

void slot_owner_combine(struct slot_owner *a, const struct slot_owner *b)
{
	bool is_same_machine = !a->machine || !b->machine || a->machine == b->machine;
	a->machine = a->machine ?: b->machine;
	a->started_ms = MIN(a->started_ms, b->started_ms);
	a->flags |= b->flags | (is_same_machine ? 0 : OWNER_ELSEWHERE);
	combine_ids(&a->uid, &a->gid, b->uid, b->gid);
	if (!is_same_machine) {
		a->uid = a->gid = RIGHTS_NO_ID;
		a->home = a->inner_uid = a->inner_gid = 0;
	} else if (a->home && b->home) {
		a->home = a->home == b->home ? a->home : OWNER_SEVERAL_HOMES;
		combine_ids(&a->inner_uid, &a->inner_gid, b->inner_uid, b->inner_gid);
	} else if (b->home) { /* A container's first process starts outside it. */
		a->home = b->home;
		a->inner_uid = b->inner_uid;
		a->inner_gid = b->inner_gid;
	}
}

const struct slot_owner *slot_owner_of(const struct slot_tables *t, uint32_t thread)
{
	static const struct slot_owner none;
	return thread < t->owners->len ? &g_array_index(t->owners, struct slot_owner, thread)
				       : &none;
}

void slot_owner_note(struct slot_tables *t, uint32_t thread, const struct slot_owner *owner)
{
	if (!owner->machine)
		return;
	if (thread >= t->owners->len)
		g_array_set_size(t->owners, thread + 1);
	struct slot_owner *known = &g_array_index(t->owners, struct slot_owner, thread);
	if (known->machine)
		slot_owner_combine(known, owner);
	else
		*known = *owner;
}

/* Each owner is written as its difference from the previous one, so a further thread of the same
 * process takes one byte. */
void slot_owners_put(GByteArray *out, const struct slot_tables *t)
{
	uint64_t before[N_FIELDS] = {0};
	for (uint32_t i = 0; t->owners->len && i < t->threads.n_items; i++) {
		const struct slot_owner *o = slot_owner_of(t, i);
		uint64_t now[N_FIELDS] = {o->started_ms, o->uid + 1, o->gid + 1,
					  o->flags,      o->machine, o->home};
		if (o->home) {
			now[FIELD_INNER_UID] = o->inner_uid + 1;
			now[FIELD_INNER_GID] = o->inner_gid + 1;
		}
		if (!o->machine)
			memset(now, 0, sizeof(now));
		uint64_t mask = 0;
		for (int f = 0; f < N_FIELDS; f++)
			mask |= (uint64_t)(now[f] != before[f]) << f;
		buffer_varint(out, mask);
		for (int f = 0; f < N_FIELDS; f++)
			if (now[f] != before[f])
				buffer_svarint(out, (int64_t)(now[f] - before[f]));
		memcpy(before, now, sizeof(now));
	}
}

void slot_owners_take(struct cursor *c, struct slot_tables *t)
{
	if (!cursor_left(c))
		return;
	uint64_t now[64] = {0};
	for (uint32_t i = 0; i < t->threads.n_items && !cursor_failed(c); i++) {
		for (uint64_t mask = cursor_varint(c); mask; mask &= mask - 1)
			now[__builtin_ctzll(mask)] += (uint64_t)cursor_svarint(c);
		struct slot_owner owner = {now[FIELD_MACHINE], (int64_t)now[FIELD_STARTED],
					   now[FIELD_UID] - 1, now[FIELD_GID] - 1,
					   now[FIELD_FLAGS],   now[FIELD_HOME]};
		if (owner.home) {
			owner.inner_uid = now[FIELD_INNER_UID] - 1;
			owner.inner_gid = now[FIELD_INNER_GID] - 1;
		}
		slot_owner_note(t, i, &owner);
	}
}
