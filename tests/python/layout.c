/* Compares the table's row for a version of CPython with the headers that this is compiled with.
 * Prints each field that differs, with the right value. Linked to runtime/python/python_versions.c.
 *
 * With -DPy_GIL_DISABLED, the headers of an ordinary build describe the free-threaded one. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define MINOR PY_MINOR_VERSION
#include <internal/pycore_pystate.h>
#if MINOR >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if MINOR >= 14
#include <internal/pycore_interpframe.h>
#elif MINOR >= 11
#include <internal/pycore_frame.h>
#endif

#include "runtime/python/python_versions.h"

static struct python_layout row, unchecked;
static int n_wrong;

static void check(const char *name, size_t ours, size_t right)
{
	if (ours != right) {
		printf("%s is %zu, not %zu\n", name, right, ours);
		n_wrong++;
	}
}

#define VALUE(name, value) (check(#name, row.name, value), unchecked.name = 0)
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

/* What profd-elf would find in the interpreter. */
static struct python_facts make_facts(void)
{
	struct python_facts facts = {.version = PY_VERSION_HEX};
#if MINOR >= 13
	_Py_DebugOffsets offsets = {
		.runtime_state.interpreters_head = offsetof(_PyRuntimeState, interpreters.head),
		.interpreter_state.next = offsetof(PyInterpreterState, next),
		.interpreter_state.threads_head = offsetof(PyInterpreterState, threads.head),
#ifdef Py_GIL_DISABLED
		.free_threaded = 1,
#endif
	};
	memcpy(offsets.cookie, "xdebugpy", sizeof(offsets.cookie));
	memcpy(facts.runtime_start, &offsets, sizeof(facts.runtime_start));
	check("the place of debug_offsets", 0, offsetof(_PyRuntimeState, debug_offsets));
#endif
	return facts;
}

static void check_threads(void)
{
	FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
	FIELD(interpreter_next, PyInterpreterState, next);
	check("PYTHON_THREAD_PREVIOUS", PYTHON_THREAD_PREVIOUS, offsetof(PyThreadState, prev));
	FIELD(thread_next, PyThreadState, next);
	FIELD(thread_id, PyThreadState, thread_id);
#if MINOR <= 10
	FIELD(interpreter_threads, PyInterpreterState, tstate_head);
	FIELD(thread_frame, PyThreadState, frame);
#if MINOR == 10
	FIELD(thread_mark, PyThreadState, cframe);
#endif
#else
	FIELD(interpreter_threads, PyInterpreterState, threads.head);
#if MINOR <= 12
	FIELD(thread_cframe, PyThreadState, cframe);
	FIELD(thread_frame, _PyCFrame, current_frame);
	FIELD(cframe_previous, _PyCFrame, previous);
#else
	FIELD(thread_frame, PyThreadState, current_frame);
#endif
#endif
}

static void check_frames(void)
{
#if MINOR <= 10
	FIELD(frame_previous, PyFrameObject, f_back);
	FIELD(frame_code, PyFrameObject, f_code);
	FIELD(frame_instruction, PyFrameObject, f_lasti);
	VALUE(frame_size, END_OF(PyFrameObject, f_lasti));
	VALUE(instruction_unit, MINOR == 10 ? sizeof(_Py_CODEUNIT) : 1);
#else
	FIELD(frame_previous, _PyInterpreterFrame, previous);
#if MINOR <= 12
	FIELD(frame_code, _PyInterpreterFrame, f_code);
	FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	FIELD(frame_code, _PyInterpreterFrame, f_executable);
	FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if MINOR == 11
	FIELD(frame_is_entry, _PyInterpreterFrame, is_entry);
	VALUE(frame_size, END_OF(_PyInterpreterFrame, is_entry));
#else
	FIELD(frame_owner, _PyInterpreterFrame, owner);
	VALUE(frame_size, END_OF(_PyInterpreterFrame, owner));
	check("PYTHON_FIRST_SHIM_OWNER", PYTHON_FIRST_SHIM_OWNER, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#endif
#if MINOR >= 14
	check("PYTHON_POINTER_TAGS", PYTHON_POINTER_TAGS, PYTHON_POINTER_TAGS | Py_TAG_BITS);
#ifdef Py_GIL_DISABLED
	FIELD(frame_copy, _PyInterpreterFrame, tlbc_index);
	FIELD(code_copies, PyCodeObject, co_tlbc);
	check("PYTHON_COPIES_ENTRIES", PYTHON_COPIES_ENTRIES, offsetof(_PyCodeArray, entries));
#endif
#endif
}

static void check_code(void)
{
	FIELD(code_file, PyCodeObject, co_filename);
	FIELD(code_plain_name, PyCodeObject, co_name);
	FIELD(code_first_line, PyCodeObject, co_firstlineno);
#if MINOR <= 9
	FIELD(code_lines, PyCodeObject, co_lnotab);
	VALUE(line_format, PYTHON_LINES_3_6);
#else
	FIELD(code_lines, PyCodeObject, co_linetable);
	VALUE(line_format, MINOR == 10 ? PYTHON_LINES_3_10 : PYTHON_LINES_3_11);
#endif
#if MINOR <= 10
	FIELD(code_name, PyCodeObject, co_name);
	VALUE(code_size, row.code_lines + sizeof(PyObject *));
#else
	FIELD(code_name, PyCodeObject, co_qualname);
	FIELD(code_bytecode, PyCodeObject, co_code_adaptive);
	FIELD(code_size, PyCodeObject, co_code_adaptive);
	FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
#endif
#if MINOR >= 12
	FIELD(code_version, PyCodeObject, co_version);
#endif
}

/* The lowest bit that is set in a string's state. */
static size_t state_bit(const PyASCIIObject *string)
{
	unsigned state;
	memcpy(&state, &string->state, sizeof(state));
	return __builtin_ctz(state);
}

static void check_objects(void)
{
	FIELD(object_type, PyObject, ob_type);
	FIELD(object_length, PyVarObject, ob_size);
	FIELD(object_length, PyASCIIObject, length);
	FIELD(type_name, PyTypeObject, tp_name);
	FIELD(bytes_data, PyBytesObject, ob_sval);
	FIELD(string_state, PyASCIIObject, state);
	VALUE(string_kind_bit, state_bit(&(PyASCIIObject){.state.kind = 1}));
	VALUE(string_kind_bit, state_bit(&(PyASCIIObject){.state.compact = 1}) - 3);
	VALUE(string_kind_bit, state_bit(&(PyASCIIObject){.state.ascii = 1}) - 4);
	VALUE(string_ascii_data, sizeof(PyASCIIObject));
	VALUE(string_wide_data, sizeof(PyCompactUnicodeObject));
	FIELD(string_wide_data, PyUnicodeObject, data);
}

int main(void)
{
	struct python_facts facts = make_facts();
	if (!python_versions_find(&facts, &row)) {
		puts("the table has no row for " PY_VERSION);
		n_wrong++;
	}
	unchecked = row;
	check_threads();
	check_frames();
	check_code();
	check_objects();
	if (memcmp(&unchecked, &(struct python_layout){0}, sizeof(unchecked)) != 0) {
		puts("the row sets a field that this version lacks");
		n_wrong++;
	}
	return n_wrong > 0;
}
