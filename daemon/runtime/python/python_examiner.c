/* Recognises a CPython interpreter by its symbols, and finds by content what has none. */

#include "elf/file/dynamic.h"
#include "elf/file/elf_file.h"
#include "runtime/examiner.h"
#include "runtime/python/python_content.h"
#include "runtime/python/python_facts.h"

/* Where a type has its name, with the GIL and without. */
#define TYPE_NAME_OFFSET 24
#define FREE_THREADED_TYPE_NAME_OFFSET 40

enum landmark {
	EVAL,
	RUNTIME,
	CODE_TYPE,
	VERSION,
	SINCE_3_10,
	SINCE_3_9,
	SINCE_3_8,
	ANY_VERSION,
	N_LANDMARKS,
};

static const char *const landmark_names[N_LANDMARKS] = {
	[EVAL] = "_PyEval_EvalFrameDefault",
	[RUNTIME] = "_PyRuntime",
	[CODE_TYPE] = "PyCode_Type",
	[VERSION] = "Py_Version",
	[SINCE_3_10] = "Py_NewRef",
	[SINCE_3_9] = "PyFrame_GetCode",
	[SINCE_3_8] = "PyCode_NewWithPosOnlyArgs",
	[ANY_VERSION] = "PyEval_EvalFrameEx",
};

static void find_landmarks(Elf_Data *symbols, const Elf_Data *strings, GElf_Sym found[N_LANDMARKS])
{
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = dynamic_string(strings, symbol.st_name);
		if (symbol.st_shndx == SHN_UNDEF || !g_str_has_prefix(name + (*name == '_'), "Py"))
			continue;
		for (int n = 0; n < N_LANDMARKS; n++)
			if (strcmp(name, landmark_names[n]) == 0)
				found[n] = symbol;
	}
}

/* Returns whether the file is worth a search for an interpreter. That reads all its constants, so
 * it is kept to static programs, and to files that import two functions that every CPython needs
 * and little else does. */
static bool may_hold_interpreter(const struct segments *segments, const struct dynamic *dynamic)
{
	bool has_imports = false, has_forkpty = false, has_wcstol = false;
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(dynamic->symbols, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF || GELF_ST_BIND(symbol.st_info) != STB_GLOBAL)
			continue;
		const char *name = dynamic_string(dynamic->strings, symbol.st_name);
		has_imports = true;
		has_forkpty |= g_str_equal(name, "forkpty");
		has_wcstol |= g_str_has_suffix(name, "wcstol"); /* Or __isoc23_wcstol. */
	}
	GElf_Shdr header;
	return (has_forkpty && has_wcstol) ||
	       segments_section(segments->elf, ".PyRuntime", &header) ||
	       (!has_imports && segments->entry);
}

/* The symbols that a version added tell the version only if all symbols are there. */
static uint64_t find_version(const struct segments *segments, const GArray *functions,
			     const GElf_Sym found[N_LANDMARKS])
{
	if (found[VERSION].st_value) {
		struct cursor c = segments_at(segments, found[VERSION].st_value);
		return cursor_u32(&c);
	}
	uint64_t version = python_content_version(segments, functions);
	if (version)
		return version < PYTHON_VERSION(3, 8) ? PYTHON_VERSION_OLD : version;
	if (!found[ANY_VERSION].st_value)
		return PYTHON_VERSION_UNKNOWN;
	return found[SINCE_3_10].st_value  ? PYTHON_VERSION(3, 10)
	       : found[SINCE_3_9].st_value ? PYTHON_VERSION(3, 9)
	       : found[SINCE_3_8].st_value ? PYTHON_VERSION(3, 8)
					   : PYTHON_VERSION_OLD;
}

static struct python_part part_in_file(const struct segments *segments, uint64_t start,
				       uint64_t end)
{
	uint64_t offset = segments_offset(segments, start);
	return (struct python_part){offset, offset ? offset + (end - start) : 0};
}

static void find_eval_parts(const struct segments *segments, const GArray *functions,
			    const GElf_Sym *eval, struct python_part parts[PYTHON_MAX_EVAL_PARTS])
{
	struct unwind_function hot = {eval->st_value, eval->st_value + eval->st_size};
	parts[0] = part_in_file(segments, hot.start, hot.end);
	g_autoptr(GArray) others =
		python_content_other_parts(segments, functions, hot, PYTHON_MAX_EVAL_PARTS - 1);
	for (guint n = 0; n < others->len; n++) {
		const struct unwind_function *f = &g_array_index(others, struct unwind_function, n);
		parts[n + 1] = part_in_file(segments, f->start, f->end);
	}
}

/* Returns the facts about a CPython interpreter, or all zeros for any other file. */
static struct python_facts find_facts(Elf *elf)
{
	struct python_facts facts = {0};
	struct segments segments;
	if (segments_init(&segments, elf) < 0)
		return facts;

	GElf_Sym found[N_LANDMARKS] = {0};
	struct dynamic dynamic = dynamic_read(elf);
	find_landmarks(dynamic.symbols, dynamic.strings, found);
	/* A program that is linked with libpython.a may not export the interpreter's symbols. */
	GElf_Shdr header;
	Elf_Scn *symtab = segments_section(elf, ".symtab", &header);
	if (symtab && (!found[RUNTIME].st_value || !found[CODE_TYPE].st_value))
		find_landmarks(elf_getdata(symtab, NULL),
			       elf_getdata(elf_getscn(elf, header.sh_link), NULL), found);

	GElf_Sym *eval = &found[EVAL], *runtime = &found[RUNTIME];
	bool is_old = found[ANY_VERSION].st_value && !found[SINCE_3_8].st_value;
	bool has_symbols = (eval->st_value && runtime->st_value) || is_old;
	if (!has_symbols &&
	    !(may_hold_interpreter(&segments, &dynamic) && python_content_is_likely(&segments)))
		return facts;
	uint64_t code_type = found[CODE_TYPE].st_value;
	uint64_t type_name = code_type ? 0 : python_content_code_type_name(&segments);
	if (!has_symbols && !code_type && !type_name)
		return facts;

	g_autoptr(GArray) functions = unwind_functions(elf, NULL);
	facts.version = find_version(&segments, functions, found);
	if (!runtime->st_value)
		*runtime = python_content_runtime(&segments);
	if (runtime->st_value && !eval->st_value)
		*eval = python_content_evaluator(&segments, functions);
	facts.is_incomplete = !runtime->st_value || !eval->st_value || (!code_type && !type_name);
	if (facts.is_incomplete)
		return facts;

	struct cursor start = segments_at(&segments, runtime->st_value);
	for (size_t i = 0; i < G_N_ELEMENTS(facts.runtime_start); i++)
		facts.runtime_start[i] = cursor_u64(&start);
	if (!code_type)
		code_type = type_name - (python_is_free_threaded(&facts)
						 ? FREE_THREADED_TYPE_NAME_OFFSET
						 : TYPE_NAME_OFFSET);
	find_eval_parts(&segments, functions, eval, facts.eval);
	facts.runtime_from_eval = runtime->st_value - eval->st_value;
	facts.code_type_from_eval = code_type - eval->st_value;
	facts.runtime_size = runtime->st_size;
	return facts;
}

static bool examine(Elf *elf, void *facts)
{
	struct python_facts *found = facts;
	*found = find_facts(elf);
	return found->version;
}

const struct examiner python_examiner = {sizeof(struct python_facts), examine};
