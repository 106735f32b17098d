/* Plans the probes that count calls of interpreted functions. They attach to the static probe
 * (USDT) that the interpreter itself fires at the start of each function. */
#include "track/calls/call_plan.h"
#include "track/calls/call_site.h"
#include "track/elf_client/elf_helper.h"
#include "track/elf_client/elf_protocol.h"
#include "track/runtime_file.h"

#define MAX_SITES 8

static void add_site(struct call_plan *plan, const struct call_file *file,
		     const struct runtime_file *holder, const struct static_probe *site)
{
	const struct runtime *runtime = holder->runtime;
	struct call_probe probe = {
		.file = file,
		.name = g_strdup_printf("%s's functions", runtime->language->title),
		.offset = site->probe,
		.semaphore = site->semaphore,
		.interpreter =
			{
				.runtime = runtime_number(runtime),
				.file_register = site->argument_words[0] % N_PROBE_ARGUMENT_WORDS,
				.name_register = site->argument_words[1] % N_PROBE_ARGUMENT_WORDS,
			},
	};
	runtime->entry_probe->describe(holder, site->probe, &probe.interpreter);
	g_array_append_val(plan->probes, probe);
	plan->interpreter = runtime;
}

/* Adds a probe for each site of the static probe. Returns the reason if there are none, else
 * NULL. */
static const char *add_sites(struct call_plan *plan, const struct elf_options *options,
			     const struct call_file *file, const struct runtime_file *holder)
{
	const struct runtime_entry_probe *wanted = holder->runtime->entry_probe;
	const char *obstacle =
		wanted ? wanted->find_obstacle(holder) : "its runtime has no probe for that";
	if (obstacle)
		return obstacle;

	struct elf_helper helper = elf_helper_make(ELF_JOB_STATIC_PROBES, file->fd,
						   MAX_SITES * sizeof(struct static_probe));
	helper.arguments = (const char *const[]){wanted->provider, wanted->name, NULL};
	g_autoptr(GBytes) answer = NULL;
	int r = elf_helper_read(options, &helper, &answer);
	if (r < 0)
		return elf_helper_error(r);

	size_t size;
	const struct static_probe *sites = g_bytes_get_data(answer, &size);
	for (size_t i = 0; i < size / sizeof(*sites); i++)
		add_site(plan, file, holder, &sites[i]);
	return size < sizeof(*sites) ? wanted->if_absent : NULL;
}

void call_plan_add_interpreter(struct call_plan *plan, const struct elf_options *options,
			       const struct call_file *file)
{
	struct runtime_file *holder = runtime_file_find(options, file->fd, &file->info);
	const struct language *language = holder ? holder->runtime->language : NULL;
	const char *obstacle = holder && (!plan->only || plan->only == language)
				       ? add_sites(plan, options, file, holder)
				       : NULL;
	if (obstacle)
		call_plan_warn(plan, "%s functions cannot be counted in %s: %s.", language->title,
			       file->path, obstacle);
	runtime_file_unref(holder);
}
