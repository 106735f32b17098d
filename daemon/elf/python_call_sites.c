/* Reads SystemTap's notes for CPython's function__entry, whose arguments are the file, the name and
 * a line. No other probe is ever given out: enabling `line` can crash the interpreter. */
#include "elf/call_sites.h"
#include "elf/file/segments.h"

#define NOTE_STAPSDT 3
#define NOP 0x90

/* As struct pt_regs has them. */
static const char *const registers[] = {"r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10",
					"r9",  "r8",  "rax", "rcx", "rdx", "rsi", "rdi"};

static bool find_register(const char *argument, uint32_t *ret)
{
	for (*ret = 0;
	     argument && g_str_has_prefix(argument, "8@%") && *ret < G_N_ELEMENTS(registers);
	     ++*ret)
		if (g_str_equal(argument + strlen("8@%"), registers[*ret]))
			return true;
	return false;
}

static bool read_site(const struct segments *segments, uint64_t probe, uint64_t semaphore,
		      const char *arguments, struct python_call_site *ret)
{
	const struct segment *code = segments_find(segments, probe);
	const struct segment *data = segments_find(segments, semaphore);
	struct cursor instruction = segments_at(segments, probe);
	if (!code || !code->executable || cursor_u8(&instruction) != NOP || !data ||
	    !data->writable)
		return false;
	ret->probe = probe - code->address + code->offset;
	ret->semaphore = semaphore - data->address + data->offset;
	g_auto(GStrv) words = g_strsplit(arguments, " ", 0);
	return find_register(words[0], &ret->file_register) &&
	       find_register(words[1], &ret->name_register);
}

GArray *call_sites_of_python(Elf *elf)
{
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct python_call_site));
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
		cursor_u64(&c); /* A base, for files that were prelinked. */
		uint64_t semaphore = cursor_u64(&c);
		const char *provider = cursor_string(&c), *name = cursor_string(&c);
		const char *arguments = cursor_string(&c);
		if (note.n_type != NOTE_STAPSDT || cursor_failed(&c) ||
		    !g_str_equal(provider, "python") || !g_str_equal(name, "function__entry"))
			continue;
		struct python_call_site site;
		if (!read_site(&segments, probe, semaphore, arguments, &site))
			return g_array_set_size(sites, 0);
		g_array_append_val(sites, site);
	}
	return sites;
}
