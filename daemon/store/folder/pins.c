#include "store/folder/pins.h"

#include "base/buffer.h"
#include "base/os/file.h"
#include "store/folder/folder.h"
#include "store/sections.h"
#include "store/slot/labels.h"

#define TAG_EVENT "EVNT"
#define TAG_EXPLANATION "EXPL"
#define TAG_LAST_EVENT "LAST"
#define MAX_CONTENT_BYTES (64U << 10)
#define MAX_LABELS_BYTES 4096
#define MAX_SERIAL 9999

static const struct sections_format format = {.magic = "PROFDPIN", .version = 1};

static void pin_free(void *data)
{
	struct pin *pin = data;
	g_free(pin->cause);
	g_free(pin->detail);
	g_free(pin->labels);
	g_free(pin->explanation);
	g_free(pin->service);
	g_free(pin);
}

GPtrArray *pins_new(void)
{
	return g_ptr_array_new_with_free_func(pin_free);
}

char *pin_file_name(const struct pin *pin)
{
	g_autofree char *name = layout_pin_name(pin->slots, pin->cause);
	return pin->serial ? g_strdup_printf("%s.%u", name, pin->serial) : g_steal_pointer(&name);
}

/* Cuts the serial off a file's name, and returns it, or 0 if the name has none. */
static unsigned cut_serial(char *name)
{
	char *dot = strrchr(name, '.');
	guint64 serial = 0;
	if (dot && dot[1] != '0' &&
	    g_ascii_string_to_unsigned(dot + 1, 10, 1, MAX_SERIAL, &serial, NULL))
		*dot = '\0';
	return (unsigned)serial;
}

bool pin_is_manual(const struct pin *pin)
{
	return g_str_equal(pin->cause, PIN_MANUAL);
}

void pin_correct_time(struct pin *pin, const struct dates *dates)
{
	uint64_t correction_ns = (uint64_t)dates_correction_ns(dates, pin->slot);
	if (pin->time_ns && !pin_is_manual(pin))
		pin->time_ns = (int64_t)((uint64_t)pin->time_ns + correction_ns);
	if (pin->last_time_ns)
		pin->last_time_ns = (int64_t)((uint64_t)pin->last_time_ns + correction_ns);
}

static int compare_ranges_and_causes(const struct pin *a, const struct pin *b)
{
	if (a->slots.first != b->slots.first)
		return a->slots.first < b->slots.first ? -1 : 1;
	if (a->slots.last != b->slots.last)
		return a->slots.last < b->slots.last ? -1 : 1;
	return strcmp(a->cause, b->cause);
}

static int compare_pins(const struct pin *a, const struct pin *b)
{
	return compare_ranges_and_causes(a, b) ?: (int)a->serial - (int)b->serial;
}

static char *service_of(const struct pin *pin)
{
	return labels_get(pin->labels ?: "", LABEL_SERVICE) ?: g_strdup("");
}

/* Returns the serial of the pin that `pin` replaces, or else one that is free. */
static unsigned choose_serial(const GPtrArray *pins, const struct pin *pin)
{
	g_autofree char *service = service_of(pin);
	unsigned unused = 0;
	for (guint i = 0; i < pins->len; i++) {
		const struct pin *other = pins->pdata[i];
		if (compare_ranges_and_causes(other, pin) != 0)
			continue;
		if (g_str_equal(other->service, service))
			return other->serial;
		unused += other->serial == unused;
	}
	return unused;
}

static void insert_copy(GPtrArray *pins, const struct pin *pin)
{
	struct pin *copy = g_memdup2(pin, sizeof(*pin));
	copy->cause = g_strdup(pin->cause);
	copy->detail = g_strndup(pin->detail ?: "", PIN_MAX_DETAIL_BYTES);
	copy->labels =
		pin->labels ? g_strndup(pin->labels, strnlen(pin->labels, MAX_LABELS_BYTES)) : NULL;
	copy->service = service_of(copy);
	copy->explanation = pin->explanation
				    ? g_strndup(pin->explanation, MIN(strlen(pin->explanation),
								      PIN_MAX_EXPLANATION_BYTES))
				    : NULL;
	guint index = 0;
	while (index < pins->len && compare_pins(pins->pdata[index], copy) < 0)
		index++;
	if (index < pins->len && compare_pins(pins->pdata[index], copy) == 0)
		g_ptr_array_remove_index(pins, index);
	g_ptr_array_insert(pins, (gint)index, copy);
}

static int read_content(int dir_fd, const char *name, GBytes **ret, GBytes **ret_explanation,
			GBytes **ret_last)
{
	g_autoptr(GBytes) file = NULL;
	auto_free(sections) sections = NULL;
	int r = folder_read(dir_fd, name, &file);
	if (r < 0 || !g_bytes_get_size(file) || (r = sections_open(file, &format, &sections)) < 0)
		return r;
	/* A damaged explanation does not invalidate the rest of the pin. */
	sections_read(sections, TAG_EXPLANATION, 0, MAX_CONTENT_BYTES, ret_explanation);
	sections_read(sections, TAG_LAST_EVENT, 0, MAX_CONTENT_BYTES, ret_last);
	return sections_read(sections, TAG_EVENT, 0, MAX_CONTENT_BYTES, ret);
}

static void read_entry(int dir_fd, const char *name, void *pins)
{
	g_autofree char *stem = g_strdup(name);
	struct pin pin = {.n_events = 1, .serial = cut_serial(stem)};
	pin.cause = (char *)layout_parse_pin_name(stem, &pin.slots);
	if (!pin.cause)
		return;
	pin.slot = pin.slots.first;
	g_autoptr(GBytes) content = NULL;
	g_autoptr(GBytes) explanation = NULL;
	g_autoptr(GBytes) last = NULL;
	pin.error = read_content(dir_fd, name, &content, &explanation, &last);
	if (last) {
		struct cursor c = cursor_of_bytes(last);
		pin.last_time_ns = cursor_svarint(&c);
	}
	if (explanation) {
		struct cursor c = cursor_of_bytes(explanation);
		pin.labels = (char *)cursor_string(&c);
		pin.explanation = (char *)cursor_string(&c);
	}
	if (content) {
		struct cursor c = cursor_of_bytes(content);
		pin.time_ns = cursor_svarint(&c);
		pin.slot = cursor_varint(&c);
		pin.n_events = cursor_varint(&c);
		pin.detail = (char *)cursor_string(&c);
		pin.error = cursor_failed(&c) ? -EBADMSG : 0;
	}
	if (pin.error != -ENOENT)
		insert_copy(pins, &pin);
}

int pins_read(GPtrArray *pins, int dir_fd)
{
	return folder_list(dir_fd, read_entry, pins);
}

static GBytes *encode(const struct pin *pin)
{
	g_autofree char *detail = g_strndup(pin->detail ?: "", PIN_MAX_DETAIL_BYTES);
	g_autoptr(GByteArray) content = g_byte_array_new();
	buffer_svarint(content, pin->time_ns);
	buffer_varint(content, pin->slot);
	buffer_varint(content, pin->n_events);
	buffer_string(content, detail);
	GByteArray *file = sections_begin(&format);
	sections_add(file, TAG_EVENT, content, SECTION_PLAIN);
	if (pin->last_time_ns && pin->last_time_ns != pin->time_ns) {
		buffer_svarint(g_byte_array_set_size(content, 0), pin->last_time_ns);
		sections_add(file, TAG_LAST_EVENT, content, SECTION_PLAIN);
	}
	if (!pin->labels && !pin->explanation)
		return sections_finish(file);

	g_autofree char *labels = g_strndup(pin->labels ?: "", MAX_LABELS_BYTES);
	g_autofree char *explanation = g_strndup(pin->explanation ?: "", PIN_MAX_EXPLANATION_BYTES);
	buffer_string(g_byte_array_set_size(content, 0), labels);
	buffer_string(content, explanation);
	sections_add(file, TAG_EXPLANATION, content, SECTION_PLAIN);
	return sections_finish(file);
}

int pins_put(GPtrArray *pins, int dir_fd, const struct pin *pin)
{
	struct pin placed = *pin;
	placed.serial = choose_serial(pins, pin);
	g_autofree char *name = pin_file_name(&placed);
	g_autoptr(GBytes) bytes = encode(pin);
	bool was_there = faccessat(dir_fd, name, F_OK, 0) == 0;
	int r = folder_write(dir_fd, name, bytes, true);
	if ((r == -ENOSPC || r == -EDQUOT) && !was_there)
		r = file_write_atomic(dir_fd, name, "", 0, true);
	if (r == 0)
		insert_copy(pins, &placed);
	else if (!was_there)
		unlinkat(dir_fd, name, 0); /* The file exists if only the folder's sync failed. */
	return r;
}

int pins_remove(GPtrArray *pins, int dir_fd, struct pin *pin)
{
	g_autofree char *name = pin_file_name(pin);
	if (unlinkat(dir_fd, name, 0) < 0 && errno != ENOENT)
		return -errno;
	g_ptr_array_remove(pins, pin);
	return 0;
}

GArray *pins_slots(const GPtrArray *pins)
{
	GArray *set = ranges_new();
	for (guint i = 0; i < pins->len; i++)
		ranges_add(set, ((const struct pin *)pins->pdata[i])->slots);
	return set;
}
