#include "track/calls/call_plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>

#include "arch_registers.h"
#include "base/text/text.h"
#include "store/folder/layout.h"
#include "track/calls/call_site.h"
#include "track/elf_client/elf_helper.h"

#define MATCH_PROGRAM "profd-match"
#define MAX_ANSWER_BYTES (4 << 20)
#define MAX_WARNINGS 12
#define N_EXAMPLES 3

static const char *const obstacles[N_SITE_KINDS] = {
	[SITE_LOOP] = "it jumps back to its first instruction, so a probe would count turns too",
	[SITE_RESOLVER] = "it is an indirect function, which only chooses the code that is called",
	[SITE_UNSAFE] = "it begins with an instruction that the kernel cannot probe safely",
	[SITE_UNKNOWN] = "no " ARCH_NAME " instruction starts at its address",
};

void call_plan_warn(struct call_plan *plan, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (plan->warnings->len < MAX_WARNINGS)
		g_ptr_array_add(plan->warnings, text_printable(text));
	else if (plan->warnings->len == MAX_WARNINGS)
		g_ptr_array_add(plan->warnings, g_strdup("More is left out likewise."));
}

static uint64_t number_of(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static const char *name_of(const json_t *function)
{
	return json_string_value(json_object_get(function, "name")) ?: "";
}

/* Runs profd-match on the file's symbols and returns its answer. If the helper fails, this adds a
 * warning and returns an empty answer. */
static json_t *match(struct call_plan *plan, const struct elf_options *options,
		     const struct call_file *file, int symbols_fd)
{
	g_autofree char *name = layout_symbols_name(&file->id);
	auto_close int fd = openat(symbols_fd, name, O_RDONLY | O_CLOEXEC);
	int r = fd < 0 ? -errno : 0;
	struct elf_helper helper = elf_helper_make("functions", fd, MAX_ANSWER_BYTES);
	helper.program = MATCH_PROGRAM;
	helper.arguments = (const char *const *)plan->globs;
	g_autoptr(GBytes) answer = NULL;
	if (r < 0 || (r = elf_helper_read(options, &helper, &answer)) < 0) {
		call_plan_warn(plan, "The names in %s cannot be searched: %s.", file->path,
			       r == -EFAULT ? MATCH_PROGRAM
				       " crashed, or used too much memory or CPU time"
					    : g_strerror(-r));
		return json_object();
	}
	return json_loadb(g_bytes_get_data(answer, NULL), g_bytes_get_size(answer), 0, NULL)
		       ?: json_object();
}

static void add_function(struct call_plan *plan, const struct call_file *file,
			 const json_t *function, const struct call_site *site)
{
	const char *obstacle = obstacles[MIN(site->kind, SITE_UNKNOWN)];
	if (obstacle) {
		call_plan_warn(plan, "%s cannot be counted: %s.", name_of(function), obstacle);
		return;
	}
	const char *folded = json_string_value(json_object_get(function, "folded"));
	if (folded)
		call_plan_warn(plan,
			       "%s shares its code with other functions, and is counted together "
			       "with them, as \"%s\".",
			       name_of(function), folded);
	struct call_probe probe = {
		.file = file,
		.name = text_printable(folded ?: name_of(function)),
		.entry = site->entry,
		.offset = site->probe,
		.is_stepped = site->kind == SITE_STEPPED,
		.is_also_inlined = json_is_true(json_object_get(function, "inlined")),
	};
	g_array_append_val(plan->probes, probe);
}

static bool is_called_but_uncounted(const struct call_site *site)
{
	return site->kind == SITE_LOOP || site->kind == SITE_UNSAFE;
}

/* Returns whether another clone of the function at index `of` cannot be probed. A function's count
 * is the sum over its clones, so either all of them are counted or none is. */
static bool has_uncounted_clone(const json_t *functions, const struct call_site sites[], size_t of)
{
	const char *name = name_of(json_array_get(functions, of));
	for (size_t i = 0; i < json_array_size(functions); i++)
		if (is_called_but_uncounted(&sites[i]) && !is_called_but_uncounted(&sites[of]) &&
		    g_str_equal(name, name_of(json_array_get(functions, i))))
			return true;
	return false;
}

static void add_functions(struct call_plan *plan, const struct elf_options *options,
			  const struct call_file *file, const json_t *functions)
{
	size_t n = json_array_size(functions);
	if (!n)
		return;
	g_autoptr(GString) list = g_string_new(NULL);
	for (size_t i = 0; i < n; i++)
		g_string_append_printf(list, "%s%" PRIx64 "+%" PRIx64, i ? "," : "",
				       number_of(json_array_get(functions, i), "address"),
				       number_of(json_array_get(functions, i), "size"));
	struct elf_helper helper =
		elf_helper_make(ELF_JOB_CALL_SITES, file->fd, n * sizeof(struct call_site));
	helper.arguments = (const char *const[]){list->str, NULL};
	g_autoptr(GBytes) answer = NULL;
	int r = elf_helper_read(options, &helper, &answer);
	if (r < 0 || g_bytes_get_size(answer) != helper.max_output_bytes) {
		call_plan_warn(plan, "The code of %s cannot be read: %s.", file->path,
			       elf_helper_error(r ?: -EBADMSG));
		return;
	}
	const struct call_site *sites = g_bytes_get_data(answer, NULL);
	for (size_t i = 0; i < n; i++)
		if (!has_uncounted_clone(functions, sites, i))
			add_function(plan, file, json_array_get(functions, i), &sites[i]);
}

static char *explain_excess(const json_t *answers, uint64_t n_functions,
			    const struct runtime *interpreter)
{
	g_autoptr(GString) examples = g_string_new(NULL);
	unsigned n = 0;
	for (size_t i = 0; i < json_array_size(answers); i++) {
		const json_t *functions = json_object_get(json_array_get(answers, i), "functions");
		for (size_t k = 0; k < json_array_size(functions) && n < N_EXAMPLES; k++)
			g_string_append_printf(examples, "%s%.80s", n++ ? ", " : "",
					       name_of(json_array_get(functions, k)));
	}
	g_autofree char *flag =
		interpreter ? g_strdup_printf(", or --%s", interpreter->language->only_flag) : NULL;
	return g_strdup_printf("%" PRIu64 " functions match (%s, ...), and at most %d can be "
			       "counted at once. Give a narrower glob, or FILE:GLOB%s.",
			       n_functions, examples->str, CALLS_MAX_PROBES, flag ?: "");
}

static int add_native(struct call_plan *plan, const struct elf_options *options,
		      const GArray *files, int symbols_fd, char **ret_error)
{
	json_auto_t *answers = json_array();
	uint64_t n_functions = 0, matched_globs = 0;
	for (guint i = 0; i < files->len; i++) {
		json_t *answer = match(plan, options, &g_array_index(files, struct call_file, i),
				       symbols_fd);
		json_array_append_new(answers, answer);
		n_functions += MAX((uint32_t)number_of(answer, "total"),
				   json_array_size(json_object_get(answer, "functions")));
		matched_globs |= number_of(answer, "globs");
	}
	if (n_functions && plan->probes->len + n_functions > CALLS_MAX_PROBES) {
		*ret_error = explain_excess(answers, n_functions, plan->interpreter);
		return -E2BIG;
	}
	for (unsigned i = 0; plan->globs[i] && !plan->interpreter; i++)
		if (!(matched_globs >> i & 1))
			call_plan_warn(plan, "No native function matches \"%s\".", plan->globs[i]);
	for (guint i = 0; i < files->len; i++) {
		const json_t *answer = json_array_get(answers, i);
		add_functions(plan, options, &g_array_index(files, struct call_file, i),
			      json_object_get(answer, "functions"));
		const json_t *inlined = json_object_get(answer, "inlined");
		for (size_t k = 0; k < json_array_size(inlined); k++)
			call_plan_warn(plan,
				       "%s cannot be counted: it is inlined into its callers.",
				       json_string_value(json_array_get(inlined, k)) ?: "");
	}
	return 0;
}

static void clear_probe(gpointer probe)
{
	g_free(((struct call_probe *)probe)->name);
}

int call_plan_make(struct call_plan *plan, const struct elf_options *options, const GArray *files,
		   int symbols_fd, char **ret_error)
{
	plan->probes = g_array_new(FALSE, FALSE, sizeof(struct call_probe));
	g_array_set_clear_func(plan->probes, clear_probe);
	plan->warnings = g_ptr_array_new_null_terminated(1, g_free, TRUE);
	if (plan->unread)
		call_plan_warn(plan, "%s", plan->unread);
	for (guint i = 0; i < files->len && !plan->is_native_only; i++)
		call_plan_add_interpreter(plan, options,
					  &g_array_index(files, struct call_file, i));
	int r = !plan->only ? add_native(plan, options, files, symbols_fd, ret_error) : 0;
	if (r < 0 || plan->probes->len)
		return r;
	if (!plan->warnings->len && plan->only)
		call_plan_warn(plan, "The target runs no %s.", plan->only->title);
	g_autofree char *reasons = g_strjoinv(" ", (char **)plan->warnings->pdata);
	*ret_error = g_strdup_printf("There is nothing to count. %s", reasons);
	return -ENOENT;
}

void call_plan_clear(struct call_plan *plan)
{
	g_clear_pointer(&plan->globs, g_strfreev);
	g_clear_pointer(&plan->unread, g_free);
	g_clear_pointer(&plan->probes, g_array_unref);
	g_clear_pointer(&plan->warnings, g_ptr_array_unref);
}
