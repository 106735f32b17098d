/* The small files of a target's folder, from samples of their formats. */
#include "tests/unit/unit.h"

#include <fcntl.h>

#include "base/os/file.h"
#include "store/folder/dates.h"
#include "store/folder/pins.h"

#define HOUR_NS INT64_C(3600000000000)

static int open_golden(void)
{
	return open(TESTS_DIR "/golden/small-files-1", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static const struct pin explained = {{8, 12},    "signal",      1772334727000000000,    10, 1,
				     "It fell.", "service=web", "It waited for a lock."};

static void assert_has_explained_pin(int dir_fd)
{
	g_autoptr(GPtrArray) pins = pins_new();
	assert_int_equal(pins_read(pins, dir_fd), 0);
	assert_int_equal(pins->len, 1);
	const struct pin *pin = pins->pdata[0];
	assert_int_equal(pin->time_ns, explained.time_ns);
	assert_string_equal(pin->detail, explained.detail);
	assert_string_equal(pin->labels, explained.labels);
	assert_string_equal(pin->explanation, explained.explanation);
}

static void an_incident_keeps_its_labels_and_explanation(void **state)
{
	const struct scratch *s = *state;
	g_autoptr(GPtrArray) pins = pins_new();
	assert_int_equal(pins_put(pins, s->fd, &explained), 0);
	assert_has_explained_pin(s->fd);
	auto_close int golden = open_golden();
	assert_has_explained_pin(golden);
}

/* The clock was a day ahead from slot 100 to slot 199. */
static void dates_of_version_1_still_correct_their_slots(void **state)
{
	auto_close int golden = open_golden();
	auto_free(dates) d = dates_read(golden);
	assert_string_equal(d->now.boot_id, "a-boot");
	assert_int_equal(dates_correction_ns(d, 99), 0);
	assert_int_equal(dates_correction_ns(d, 100), -24 * HOUR_NS);
	assert_int_equal(dates_correction_ns(d, 200), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(an_incident_keeps_its_labels_and_explanation),
		cmocka_unit_test(dates_of_version_1_still_correct_their_slots),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
