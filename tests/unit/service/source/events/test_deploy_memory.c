#include "tests/unit/unit.h"

#include "service/disk/writer.h"
#include "service/source/events/deploy_memory.h"

/* clang-format off */
const struct history *writer_history(const struct writer *w) { return NULL; }
int history_root_fd(const struct history *h) { return -1; }
void writer_put_file(struct writer *w, const char *name, GBytes *content, writer_fn *done, void *context) {}
/* clang-format on */

static void services_that_came_and_went_do_not_displace_a_lasting_one(void **state)
{
	struct deploy_memory *m = deploy_memory_new(&(struct daemon_parts){0});
	deploy_memory_get(m, "host", "db")->current = (struct version){"postgres"};
	for (unsigned i = 0; i < 4 * DEPLOY_MAX_SERVICES; i++) {
		g_autofree char *name = g_strdup_printf("job-%u", i);
		struct deploy_state *s = deploy_memory_get(m, "host", name);
		/* Of the others, neither a program nor the exit is ever seen. */
		if (i % 2) {
			s->current = (struct version){"job"};
			deploy_memory_note_life(m, "host", name, false);
		}
	}
	assert_string_equal(deploy_memory_get(m, "host", "db")->current.family, "postgres");
	assert_string_equal(deploy_memory_get(m, "host", "job-1")->current.family, "");
	deploy_memory_free(m);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(services_that_came_and_went_do_not_displace_a_lasting_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
