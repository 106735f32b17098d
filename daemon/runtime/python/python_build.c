#include "runtime/python/python_build.h"

#include "track/elf_client/elf_helper.h"
#include "track/files/foreign.h"

static void write_note(struct python_build *b)
{
	uint64_t version = b->facts.version;
	g_autofree char *name =
		version == PYTHON_VERSION_OLD
			? g_strdup("A Python older than 3.8")
			: g_strdup_printf("%s %u.%u%s",
					  python_is_free_threaded(&b->facts)
						  ? "Free-threaded Python"
						  : "Python",
					  (uint8_t)(version >> 24), (uint8_t)(version >> 16),
					  python_is_preview(&b->facts) ? " alpha or beta" : "");
	g_snprintf(b->note, sizeof(b->note),
		   "%s has native stacks only: profd reads the frames of CPython %s.", name,
		   PYTHON_KNOWN_VERSIONS);
}

struct python_build *python_build_new(const struct python_facts *facts)
{
	struct python_build *b = g_rc_box_new0(struct python_build);
	b->facts = *facts;
	if (!python_versions_find(facts, &b->layout))
		write_note(b);
	return b;
}

struct python_build *python_build_find(const struct elf_options *options, int fd)
{
	struct stat st;
	struct python_facts facts;
	g_autoptr(GBytes) answer = NULL;
	if (foreign_stat(fd, &st) < 0 || st.st_size < PYTHON_BUILD_MIN_BYTES ||
	    elf_helper_ask(options, ELF_JOB_PYTHON, fd, &answer) < 0 ||
	    g_bytes_get_size(answer) != sizeof(facts))
		return NULL;
	memcpy(&facts, g_bytes_get_data(answer, NULL), sizeof(facts));
	return facts.version ? python_build_new(&facts) : NULL;
}

struct python_build *python_build_ref(struct python_build *b)
{
	return g_rc_box_acquire(b);
}

void python_build_unref(struct python_build *b)
{
	if (b)
		g_rc_box_release(b);
}

bool python_build_evaluates(const struct python_build *b, uint64_t offset)
{
	for (size_t i = 0; i < PYTHON_MAX_EVAL_PARTS; i++)
		if (offset >= b->facts.eval[i].start && offset < b->facts.eval[i].end)
			return true;
	return false;
}
