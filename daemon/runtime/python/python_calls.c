/* Supports counting the calls of Python functions. A CPython that was built --with-dtrace has a
 * static probe at the start of every Python function. None of its other probes may be used:
 * enabling `line` can crash the interpreter. */
#include "runtime/python/python_runtime.h"

static unsigned minor_version(const struct runtime_file *file)
{
	return python_build_of(file)->facts.version >> 16 & 0xff;
}

/* The offset of gilstate.tstate_current in _PyRuntime; 0 for a version that cannot be counted. */
static uint64_t running_thread_offset(unsigned minor)
{
	return minor == 8 ? 1368 : minor == 9 || minor == 10 ? 568 : 0;
}

static const char *find_obstacle(const struct runtime_file *file)
{
	if (minor_version(file) > 10)
		return "from 3.11 on, calls no longer pass the interpreter's function__entry probe";
	if (!running_thread_offset(minor_version(file)) || *file->note)
		return "profd cannot read this interpreter's frames";
	return NULL;
}

static void describe(const struct runtime_file *file, uint64_t offset, struct entry_probe *ret)
{
	const struct python_build *b = python_build_of(file);
	ret->thread_from_probe = file->anchor - offset + b->facts.runtime_from_eval +
				 running_thread_offset(minor_version(file));
	ret->thread_id = b->layout.thread_id;
	ret->thread_frame = b->layout.thread_frame;
	ret->frame_code = b->layout.frame_code;
	ret->code_first_line = b->layout.code_first_line;
}

const struct runtime_entry_probe python_entry_probe = {
	.provider = "python",
	.name = "function__entry",
	.if_absent = "it has no function__entry probe, which takes a build --with-dtrace",
	.naming = "Python's names are plain here: \"add\", not \"Cart.add\".",
	.find_obstacle = find_obstacle,
	.describe = describe,
};
