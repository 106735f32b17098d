/* Recognises a CPython interpreter by its symbols. */

#include "arch/instruction.h"
#include "elf/file/dynamic.h"
#include "elf/file/elf_file.h"
#include "elf/file/segments.h"
#include "elf/unwind/functions.h"
#include "runtime/examiner.h"
#include "runtime/python/python_facts.h"

/* The most of the evaluation function that is decoded: ten times the largest known size. */
#define MAX_EVAL_BYTES (1 << 20)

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

static uint64_t read_version(const struct segments *segments, const GElf_Sym found[N_LANDMARKS])
{
	if (found[VERSION].st_value) {
		struct cursor c = segments_at(segments, found[VERSION].st_value);
		return cursor_u32(&c);
	}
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

static int compare_to_function(const void *key, const void *item)
{
	const struct unwind_function *f = item;
	uint64_t address = *(const uint64_t *)key;
	return address < f->start ? -1 : address >= f->end;
}

/* Finds the cold parts of the evaluation function. Profile-guided builds move its rarely run code
 * to separate parts, which have no symbols in a stripped file. A call is never conditional, so any
 * other function that a conditional branch leads into must be such a part. */
static void find_moved_parts(const struct segments *segments, const GElf_Sym *eval,
			     struct python_part parts[PYTHON_MAX_EVAL_PARTS])
{
	g_autoptr(GArray) functions = unwind_functions(segments->elf, NULL);
	uint64_t start = eval->st_value, end = start + MIN(eval->st_size, MAX_EVAL_BYTES);
	size_t n_parts = 1;
	struct instruction i;
	for (uint64_t at = start; functions->len && instruction_decode(segments, at, end, &i);
	     at += i.length) {
		if (i.operation != OP_BRANCH || (i.target >= start && i.target < end))
			continue;
		const struct unwind_function *f =
			bsearch(&i.target, functions->data, functions->len, sizeof(*f),
				compare_to_function);
		if (!f)
			continue;
		struct python_part part = part_in_file(segments, f->start, f->end);
		size_t n = 0;
		while (n < n_parts && parts[n].start != part.start)
			n++;
		if (n == n_parts && n_parts < PYTHON_MAX_EVAL_PARTS)
			parts[n_parts++] = part;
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

	const GElf_Sym *eval = &found[EVAL];
	if (!eval->st_value || !found[RUNTIME].st_value) {
		bool is_old = found[ANY_VERSION].st_value && !found[SINCE_3_8].st_value;
		facts.version = is_old ? PYTHON_VERSION_OLD : 0;
		return facts;
	}
	facts.version = read_version(&segments, found);
	facts.eval[0] = part_in_file(&segments, eval->st_value, eval->st_value + eval->st_size);
	find_moved_parts(&segments, eval, facts.eval);
	facts.runtime_from_eval = found[RUNTIME].st_value - eval->st_value;
	facts.code_type_from_eval = found[CODE_TYPE].st_value - eval->st_value;
	facts.runtime_size = found[RUNTIME].st_size;
	struct cursor runtime = segments_at(&segments, found[RUNTIME].st_value);
	for (size_t i = 0; i < G_N_ELEMENTS(facts.runtime_start); i++)
		facts.runtime_start[i] = cursor_u64(&runtime);
	return facts;
}

static bool examine(Elf *elf, void *facts)
{
	struct python_facts *found = facts;
	*found = find_facts(elf);
	return found->version;
}

const struct examiner python_examiner = {sizeof(struct python_facts), examine};
