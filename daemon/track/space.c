#include "track/space.h"

#define DELETED " (deleted)"
#define MALLOC_BYTES 24 /* Roughly malloc's overhead for one block. */

struct mapped_file *mapped_file_new(const char *path, uint64_t inode)
{
	/* A 32-bit process has a different vDSO, but its stacks are not unwound. */
	if (!inode && !g_str_equal(path, VDSO_PATH))
		return NULL;
	size_t length = strlen(path) - (g_str_has_suffix(path, DELETED) ? strlen(DELETED) : 0);
	struct mapped_file *f = g_malloc0(sizeof(*f) + length + 1);
	f->n_refs = 1;
	f->inode = inode;
	memcpy(f->path, path, length);
	return f;
}

struct mapped_file *mapped_file_ref(struct mapped_file *f)
{
	if (f)
		f->n_refs++;
	return f;
}

void mapped_file_unref(struct mapped_file *f)
{
	if (f && --f->n_refs == 0) {
		object_unref(f->object);
		g_free(f);
	}
}

size_t mapped_file_bytes(const struct mapped_file *f)
{
	if (!f)
		return 0;
	size_t path_bytes = strlen(f->path) + MALLOC_BYTES;
	/* Each mapped file that refers to an object is charged an equal share of it. */
	return sizeof(*f) + path_bytes +
	       (f->object ? (sizeof(struct object) + path_bytes) / f->object->n_refs : 0);
}

static void clear_mapping(gpointer mapping)
{
	mapped_file_unref(((struct mapping *)mapping)->file);
}

struct space *space_new(bool complete)
{
	struct space *s = g_new(struct space, 1);
	*s = (struct space){1, complete, false, g_array_new(FALSE, FALSE, sizeof(struct mapping))};
	g_array_set_clear_func(s->mappings, clear_mapping);
	return s;
}

struct space *space_ref(struct space *s)
{
	s->n_refs++;
	return s;
}

void space_unref(struct space *s)
{
	if (s && --s->n_refs == 0) {
		g_array_unref(s->mappings);
		g_free(s);
	}
}

size_t space_bytes(const struct space *s)
{
	/* An array has room for up to twice its length, so assume one and a half times. */
	size_t bytes =
		sizeof(*s) + 4 * MALLOC_BYTES + s->mappings->len * sizeof(struct mapping) * 3 / 2;
	for (guint i = 0; i < s->mappings->len; i++) {
		const struct mapped_file *file = space_mapping(s, i)->file;
		bytes += file ? mapped_file_bytes(file) / file->n_refs : 0;
	}
	return bytes;
}

static void insert(struct space *s, guint index, struct mapping mapping)
{
	mapped_file_ref(mapping.file);
	g_array_insert_val(s->mappings, index, mapping);
}

static void unshare_space(struct space **s)
{
	if ((*s)->n_refs == 1)
		return;
	struct space *copy = space_new((*s)->complete);
	copy->lacks_some = (*s)->lacks_some;
	for (guint i = 0; i < (*s)->mappings->len; i++)
		insert(copy, i, *space_mapping(*s, i));
	space_unref(*s);
	*s = copy;
}

guint space_first_above(const struct space *s, uint64_t address)
{
	guint low = 0, high = s->mappings->len;
	while (low < high) {
		guint middle = (low + high) / 2;
		if (space_mapping(s, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *space_find(const struct space *s, uint64_t address)
{
	guint i = space_first_above(s, address);
	return i < s->mappings->len && space_mapping(s, i)->start <= address ? space_mapping(s, i)
									     : NULL;
}

bool space_has_generated_code(const struct space *s)
{
	for (guint i = 0; i < s->mappings->len; i++)
		if (mapping_is_jit(space_mapping(s, i)))
			return true;
	return false;
}

/* Makes sure that no mapping spans the address, and returns the index of the first above it. */
static guint split(struct space *s, uint64_t address)
{
	guint i = space_first_above(s, address);
	if (i == s->mappings->len || space_mapping(s, i)->start >= address)
		return i;
	struct mapping upper = *space_mapping(s, i);
	upper.offset += address - upper.start;
	upper.start = address;
	g_array_index(s->mappings, struct mapping, i).end = address;
	insert(s, i + 1, upper);
	return i + 1;
}

/* Extends an anonymous mapping over its anonymous neighbours. A JIT compiler makes its pages
 * executable a few at a time, again and again, and those would otherwise all be separate
 * mappings. */
static struct mapping join_anonymous(const struct space *s, struct mapping m)
{
	const struct mapping *below = space_find(s, m.start - 1), *above = space_find(s, m.end);
	if (below && !below->file)
		m.start = below->start;
	if (above && !above->file)
		m.end = above->end;
	return m;
}

void space_map(struct space **s, const struct mapping *mapping)
{
	const struct mapping *there = space_find(*s, mapping->start);
	if (mapping->start >= mapping->end ||
	    (there && !there->file && !mapping->file && mapping->end <= there->end))
		return;

	struct mapping m = mapping->file ? *mapping : join_anonymous(*s, *mapping);
	unshare_space(s);
	guint first = split(*s, m.start), end = split(*s, m.end);
	insert(*s, end, m);
	g_array_remove_range((*s)->mappings, first, end - first);
}

void space_underlay(struct space **s, struct space *below)
{
	struct space *joined = space_ref(below);
	for (guint i = 0; i < (*s)->mappings->len; i++)
		space_map(&joined, space_mapping(*s, i));
	if (!joined->complete) {
		unshare_space(&joined);
		joined->complete = true;
	}
	space_unref(*s);
	*s = joined;
}
