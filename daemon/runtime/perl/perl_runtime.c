/* Defines Perl's struct runtime. The walker is compiled here too, for threads that are waiting. */
#include "runtime/common/host_bpf.h"
#include "runtime/common/named_code.h"
#include "runtime/perl/perl_facts.h"

/* After host_bpf.h, which stands in for BPF. */
#include "bpf/runtime/perl/perl_frames.h"

#define FIRST_VERSION 32
#define LAST_VERSION 44
#define CONTEXT_BYTES 104

extern const struct language perl_language;
extern const struct walker_object perl_walker;

static const struct perl_facts *facts_of(const struct runtime_file *file)
{
	return (const struct perl_facts *)file->own;
}

static void check_facts(const void *found, struct runtime_file *file)
{
	memcpy(file->own, found, sizeof(struct perl_facts));
	const struct perl_facts *facts = facts_of(file);
	file->anchor = facts->eval_offset;
	file->evaluator_bytes = facts->eval_size;
	/* An odd number is a version in development. */
	if (facts->version < FIRST_VERSION || facts->version > LAST_VERSION || facts->version % 2)
		g_snprintf(
			file->note, sizeof(file->note),
			"Perl 5.%u has native stacks only: profd reads the frames of Perl 5.%u to "
			"5.%u.",
			facts->version, FIRST_VERSION, LAST_VERSION);
	else if (!facts->stack)
		g_snprintf(
			file->note, sizeof(file->note),
			"Perl 5.%u has native stacks only: its stack was not found in this build.",
			facts->version);
}

static bool describe(const struct runtime_process *process, void *description)
{
	const struct perl_facts *facts = facts_of(process->file);
	uint64_t base = facts->has_threads ? 0 : process->anchor;
	*(struct perl_process *)description =
		(struct perl_process){base + facts->statement, base + facts->stack,
				      facts->has_threads, facts->version >= 36, CONTEXT_BYTES};
	return true;
}

/* Perl keeps a name in Latin-1 if it can. */
static char *to_utf8(const char *name)
{
	if (g_utf8_validate(name, -1, NULL))
		return g_strdup(name);
	GString *text = g_string_new("");
	for (; *name; name++)
		g_string_append_unichar(text, (guchar)*name);
	return g_string_free(text, FALSE);
}

static char *spell(struct named_parts *parts)
{
	/* Each evaluation of a string has another number. */
	if (g_str_has_prefix(parts->file, "(eval "))
		g_strlcpy(parts->file, "(eval)", strlen(parts->file) + 1);
	if (parts->kind != PERL_SUB)
		return g_strdup(parts->kind == PERL_EVAL ? "(eval)" : perl_language.top_level_name);
	g_autofree char *owner = to_utf8(parts->owner), *name = to_utf8(parts->name);
	return g_strconcat(owner, *owner ? "::" : "", name, NULL);
}

static struct runtime_code *decode(struct cursor *record, const struct code_catalog *catalog)
{
	return named_code_decode(record, &perl_language, spell);
}

static struct runtime_ref walk_waiting(const struct runtime_entry *process, uint64_t salt,
				       const struct waiting_stack *thread)
{
	g_autofree struct perl_walk *w = g_new0(struct perl_walk, 1);
	struct runtime_ref ref = {0};
	beside_start(&w->named.stack, process->runtime, salt);
	w->named.own_salt = salt;
	perl_take_stack(w, (const struct perl_process *)process->description, thread->pthread_self,
			&ref);
	return ref;
}

const struct runtime perl_runtime = {
	.language = &perl_language,
	.min_file_bytes = 1 << 20,
	.facts_size = sizeof(struct perl_facts),
	.file_size = sizeof(struct perl_facts),
	.check_facts = check_facts,
	.walker = &perl_walker,
	.style = WALKER_BESIDE,
	.describe = describe,
	.decode = decode,
	.clear_code = named_code_clear,
	.expand = named_code_expand,
	.is_linked_early = true,
	.nests_evaluator = true,
	.walk_waiting = walk_waiting,
};
