/* Perf maps and jitdumps, read while they are being written. The scratch folder stands for the root
 * of this process. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/os/file.h"
#include "runtime/perf_map/jit_parse.h"
#include "runtime/perf_map/jit_source.h"
#include "tests/unit/unit.h"

static struct jit_source *source;
static char *map_path;
static int root_fd;
static size_t room_bytes;
static uint64_t wanted; /* Or 0. */

static int source_setup(void **state)
{
	if (scratch_setup(state) < 0)
		return -1;
	root_fd = ((struct scratch *)*state)->fd;
	source = jit_source_new();
	room_bytes = 8 << 20;
	wanted = 0;
	map_path = g_strdup_printf("tmp/perf-%d.map", getpid());
	return mkdirat(root_fd, "tmp", 0700);
}

static int source_teardown(void **state)
{
	jit_source_free(source);
	g_free(map_path);
	return scratch_teardown(state);
}

static void put_bytes(const char *path, int how, const void *data, size_t size)
{
	auto_close int fd = openat(root_fd, path, O_WRONLY | O_CREAT | O_CLOEXEC | how, 0600);
	assert_int_equal(file_write_all(fd, data, size), 0);
}

static void put_map(int how, const char *text)
{
	put_bytes(map_path, how, text, strlen(text));
}

/* Appends what is new as "START-END@TIME name;", after "anew;" if the file was started again.
 * If an address is wanted, appends what was found instead. */
static void read_into(GString *text)
{
	auto_close int proc_fd = open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int64_t start_wall_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - 3600 * NSEC_PER_SEC);
	jit_source_find_perf_map(source, proc_fd, root_fd, start_wall_ns);
	auto_free(jit_news) news = jit_news_new(room_bytes);
	if (wanted)
		g_array_append_val(news->wanted, wanted);
	jit_source_read(source, news);
	g_string_append(text, news->was_rewritten ? "anew;" : "");
	g_string_append(text, news->skipped ? "skipped;" : "");
	g_string_append(text, news->searched_end_only ? "end only;" : "");
	const GArray *entries = wanted ? news->found : news->entries;
	for (guint i = 0; i < entries->len; i++) {
		const struct jit_entry *e = &g_array_index(entries, struct jit_entry, i);
		g_string_append_printf(text, "%" PRIx64 "-%" PRIx64 "@%" PRIu64 " ", e->start,
				       e->end, e->time_ns);
		if (e->name)
			g_string_append_printf(text, "%s;", e->name);
		else
			g_string_append_printf(text, "from %" PRIx64 ";", e->moved_from);
	}
}

static void assert_reads(const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);
	read_into(text);
	assert_string_equal(text->str, expected);
}

static void a_growing_map_yields_each_line_once_it_is_whole(void **state)
{
	assert_reads("");
	put_map(O_APPEND, "10 8 first\n20 8 sec");
	assert_reads("10-18@0 first;");
	assert_reads("");
	put_map(O_APPEND, "ond name\n");
	assert_reads("20-28@0 second name;");
}

static void lines_of_another_shape_are_passed_over(void **state)
{
	put_map(O_APPEND, "\n# text\n10 8\n10 0 empty\n-1 8 minus\nffffffffffffffff 8 wraps\n"
			  "0x0010 0x08  void A.b(int)\r\n20\t8\t\033[0m;\xff\n");
	assert_reads("10-18@0 void A.b(int);20-28@0 \033[0m;\xff;");
}

static void a_long_name_is_cut_and_an_endless_line_is_left_behind(void **state)
{
	g_autofree char *name = g_strnfill(1 << 20, 'x');
	g_autofree char *text = g_strdup_printf("1 1 %.5000s\n2 1 %s\n3 1 last\n", name, name);
	put_map(O_APPEND, text);
	g_autofree char *expected = g_strdup_printf("1-2@0 %.*s;3-4@0 last;", JIT_MAX_NAME, name);
	assert_reads(expected);
}

static void a_map_that_is_written_again_is_read_from_its_start(void **state)
{
	put_map(O_APPEND, "10 8 first\n");
	assert_reads("10-18@0 first;");
	put_map(O_TRUNC, "10 8 other\n20 8 more\n");
	assert_reads("anew;10-18@0 other;20-28@0 more;");
	assert_int_equal(unlinkat(root_fd, map_path, 0), 0);
	assert_reads("");
	put_map(O_APPEND, "1 1 a\n");
	assert_reads("anew;1-2@0 a;");
}

static void the_map_of_an_earlier_process_with_that_pid_is_not_read(void **state)
{
	put_map(O_APPEND, "10 8 stale\n");
	assert_int_equal(utimensat(root_fd, map_path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
	assert_reads("");
}

static void the_map_of_another_user_is_not_read(void **state)
{
	if (geteuid() != 0)
		skip();
	put_map(O_APPEND, "10 8 planted\n");
	assert_int_equal(fchownat(root_fd, map_path, 54321, 54321, 0), 0);
	assert_reads("");
}

static void a_link_or_a_fifo_is_not_read(void **state)
{
	put_bytes("secret", O_APPEND, "10 8 secret\n", 12);
	assert_int_equal(symlinkat("../secret", root_fd, map_path), 0);
	assert_reads("");
	assert_int_equal(unlinkat(root_fd, map_path, 0), 0);
	assert_int_equal(linkat(root_fd, "secret", root_fd, map_path, 0), 0);
	assert_reads("");
	assert_int_equal(unlinkat(root_fd, map_path, 0), 0);
	assert_int_equal(mkfifoat(root_fd, map_path, 0600), 0);
	assert_reads("");
}

static void add_record(GByteArray *dump, uint32_t id, uint64_t time_ns, const uint64_t *words,
		       size_t n_words, const char *name)
{
	const size_t code_bytes = 50;
	buffer_uint(dump, id, 4);
	buffer_uint(dump, 16 + 8 * n_words + (name ? strlen(name) + 1 + code_bytes : 0), 4);
	buffer_uint(dump, time_ns, 8);
	for (size_t i = 0; i < n_words; i++)
		buffer_uint(dump, words[i], 8);
	if (!name)
		return;
	buffer_string(dump, name);
	for (size_t i = 0; i < code_bytes; i++)
		buffer_uint(dump, 0x90, 1);
}

static GByteArray *example_dump(uint64_t flags)
{
	GByteArray *dump = g_byte_array_new();
	const uint32_t header[] = {0x4a695444, 1, 40, 62, 0, 1, 0, 0};
	buffer_bytes(dump, header, sizeof(header));
	buffer_uint(dump, flags, 8);
	add_record(dump, 0, 5, (uint64_t[]){1, 0x100, 0x100, 0x32, 0}, 5, "first");
	add_record(dump, 77, 6, (uint64_t[]){1, 2, 3}, 3, NULL);
	add_record(dump, 1, 7, (uint64_t[]){1, 0x200, 0x100, 0x200, 0x32, 0}, 6, NULL);
	add_record(dump, 0, 8, (uint64_t[]){1, 0x100, 0x100, 0x32, 1}, 5, "second");
	return dump;
}

static void set_dump(const void *data, size_t size)
{
	put_bytes("dump", O_TRUNC, data, size);
	jit_source_set_dump(source, openat(root_fd, "dump", O_RDONLY | O_CLOEXEC), 0);
}

static void a_jitdump_reads_the_same_wherever_its_writer_pauses(void **state)
{
	g_autoptr(GByteArray) dump = example_dump(0);
	for (size_t size = 0; size <= dump->len; size++) {
		g_autoptr(GString) text = g_string_new(NULL);
		set_dump(dump->data, size);
		read_into(text);
		put_bytes("dump", O_APPEND, dump->data + size, dump->len - size);
		read_into(text);
		g_string_replace(text, "anew;", "", 0);
		assert_string_equal(text->str,
				    "100-132@5 first;200-232@7 from 100;100-132@8 second;");
	}
}

static void times_from_the_processors_counter_are_left_out(void **state)
{
	g_autoptr(GByteArray) dump = example_dump(1);
	set_dump(dump->data, dump->len);
	assert_reads("anew;100-132@0 first;200-232@0 from 100;100-132@0 second;");
}

static void a_perf_map_takes_over_from_a_jitdump(void **state)
{
	g_autoptr(GByteArray) dump = example_dump(0);
	set_dump(dump->data, 110);
	assert_reads("anew;100-132@5 first;");
	put_map(O_APPEND, "10 8 mapped\n");
	put_bytes("dump", O_APPEND, dump->data + 110, dump->len - 110);
	assert_reads("anew;10-18@0 mapped;");
	assert_reads("");
}

static void a_damaged_jitdump_is_read_up_to_the_damage(void **state)
{
	g_autoptr(GByteArray) dump = example_dump(0);
	dump->data[152 + 4] = 3; /* The second record's size. */
	set_dump(dump->data, dump->len);
	assert_reads("anew;100-132@5 first;");
	assert_reads("");
	dump->data[0]++;
	set_dump(dump->data, dump->len);
	assert_reads("anew;");
}

static void a_map_with_more_than_fits_is_skipped_and_searched(void **state)
{
	room_bytes = 50000;
	g_autoptr(GString) text = g_string_new(NULL);
	for (int i = 1; i < 50000; i++)
		g_string_append_printf(text, "%x0 8 f%d\n", i, i);
	g_string_append(text, "24 4 later\n1 1 ha");
	put_map(O_APPEND, text->str);
	assert_reads("skipped;");
	put_map(O_APPEND, "lf\n");
	assert_reads("1-2@0 half;");
	wanted = 0x21;
	assert_reads("20-24@0 f2;");
	wanted = 0x2a;
	assert_reads("28-30@0 from 0;");
}

static void only_the_end_of_a_huge_map_is_searched(void **state)
{
	put_map(O_APPEND, "10 8 first\n");
	auto_close int fd = openat(root_fd, map_path, O_WRONLY | O_CLOEXEC);
	assert_int_equal(ftruncate(fd, 100LL << 30), 0);
	put_map(O_APPEND, "\n20 8 last\n");
	wanted = 0x20;
	assert_reads("skipped;end only;20-28@0 last;");
}

static void a_jitdump_with_more_than_fits_is_skipped_and_searched(void **state)
{
	room_bytes = 50000;
	g_autoptr(GByteArray) dump = example_dump(0);
	for (uint64_t at = 0x1000; at < 0x100000; at += 0x100)
		add_record(dump, 0, 9, (uint64_t[]){1, at, at, 0x32, 0}, 5, "filler");
	set_dump(dump->data, dump->len);
	assert_reads("anew;skipped;");
	wanted = 0x110;
	assert_reads("100-132@8 second;");
}

static void readings_on_their_way_share_their_room_and_each_has_a_little(void **state)
{
	auto_free(jit_news) other = jit_news_new(room_bytes);
	while (jit_news_take_room(other, 100))
		continue;
	put_map(O_APPEND, "10 8 first\n");
	assert_reads("10-18@0 first;");
	for (int i = 0; i < 1000; i++)
		put_map(O_APPEND, "20 8 more\n");
	assert_reads("skipped;");
}

#define source_test(f) cmocka_unit_test_setup_teardown(f, source_setup, source_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		source_test(a_growing_map_yields_each_line_once_it_is_whole),
		source_test(lines_of_another_shape_are_passed_over),
		source_test(a_long_name_is_cut_and_an_endless_line_is_left_behind),
		source_test(a_map_that_is_written_again_is_read_from_its_start),
		source_test(the_map_of_an_earlier_process_with_that_pid_is_not_read),
		source_test(the_map_of_another_user_is_not_read),
		source_test(a_link_or_a_fifo_is_not_read),
		source_test(a_jitdump_reads_the_same_wherever_its_writer_pauses),
		source_test(times_from_the_processors_counter_are_left_out),
		source_test(a_perf_map_takes_over_from_a_jitdump),
		source_test(a_damaged_jitdump_is_read_up_to_the_damage),
		source_test(a_map_with_more_than_fits_is_skipped_and_searched),
		source_test(only_the_end_of_a_huge_map_is_searched),
		source_test(a_jitdump_with_more_than_fits_is_skipped_and_searched),
		source_test(readings_on_their_way_share_their_room_and_each_has_a_little),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
