#include "elf/static_probes.h"

#include "arch/code_analysis.h"
#include "arch/instruction.h"
#include "arch_registers.h"
#include "elf/file/segments.h"
#include "track/calls/call_site.h"

#define NOTE_STAPSDT 3

/* Returns true if the instruction at `address` is the no-op that the probe's macro emits. The
 * kernel must not be asked to put a breakpoint on anything else. */
static bool is_placeholder(const struct segments *segments, uint64_t address)
{
	struct instruction i;
	return instruction_decode(segments, address, address + ARCH_MAX_INSTRUCTION_BYTES, &i) &&
	       i.operation == OP_NOP;
}

static bool read_site(const struct segments *segments, uint64_t probe, uint64_t semaphore,
		      const char *arguments, struct static_probe *ret)
{
	const struct segment *code = segments_find(segments, probe);
	const struct segment *data = segments_find(segments, semaphore);
	if (!code || !code->executable || !is_placeholder(segments, probe) || !data ||
	    !data->writable)
		return false;
	ret->probe = probe - code->address + code->offset;
	ret->semaphore = semaphore - data->address + data->offset;
	g_auto(GStrv) words = g_strsplit(arguments, " ", 0);
	return call_sites_find_argument(words[0], &ret->argument_words[0]) &&
	       call_sites_find_argument(words[1], &ret->argument_words[1]);
}

GArray *static_probes_find(Elf *elf, const char *wanted_provider, const char *wanted_name)
{
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct static_probe));
	GElf_Shdr header;
	Elf_Data *notes = elf_getdata(segments_section(elf, ".note.stapsdt", &header), NULL);
	struct segments segments;
	if (!notes || segments_init(&segments, elf) < 0)
		return sites;

	GElf_Nhdr note;
	size_t name_at, body_at;
	for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name_at, &body_at)) > 0;) {
		struct cursor c = cursor_make((const char *)notes->d_buf + body_at, note.n_descsz);
		uint64_t probe = cursor_u64(&c);
		cursor_u64(&c); /* Skip the base address, which is for prelinked files. */
		uint64_t semaphore = cursor_u64(&c);
		const char *provider = cursor_string(&c), *name = cursor_string(&c);
		const char *arguments = cursor_string(&c);
		if (note.n_type != NOTE_STAPSDT || cursor_failed(&c) ||
		    !g_str_equal(provider, wanted_provider) || !g_str_equal(name, wanted_name))
			continue;
		struct static_probe site;
		if (!read_site(&segments, probe, semaphore, arguments, &site))
			return g_array_set_size(sites, 0);
		g_array_append_val(sites, site);
	}
	return sites;
}
