/* An extension module that stands between Python frames, and below them. */
#include <Python.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include "../workloads/workload.h"

FRAME static PyObject *bridge_call(PyObject *module, PyObject *function)
{
	return PyObject_CallObject(function, NULL);
}

FRAME static PyObject *bridge_call_often(PyObject *module, PyObject *arguments)
{
	PyObject *function;
	double seconds;
	if (!PyArg_ParseTuple(arguments, "Od", &function, &seconds))
		return NULL;
	for (double end = thread_cpu_s() + seconds; thread_cpu_s() < end;)
		for (int i = 0; i < 10000; i++)
			Py_DecRef(PyObject_CallObject(function, NULL));
	Py_RETURN_NONE;
}

/* Spends its time in the kernel, without the GIL. */
FRAME static PyObject *bridge_read_zeros(PyObject *module, PyObject *seconds)
{
	static char buffer[1 << 20];
	double end = thread_cpu_s() + PyFloat_AsDouble(seconds);
	PyThreadState *state = PyEval_SaveThread();
	int fd = open("/dev/zero", O_RDONLY);
	while (thread_cpu_s() < end && read(fd, buffer, sizeof(buffer)) > 0)
		;
	close(fd);
	PyEval_RestoreThread(state);
	Py_RETURN_NONE;
}

struct calls {
	PyObject *function;
	int n;
};

FRAME static void *bridge_thread(void *argument)
{
	const struct calls *calls = argument;
	for (int i = 0; i < calls->n; i++) {
		PyGILState_STATE state = PyGILState_Ensure();
		Py_DecRef(PyObject_CallObject(calls->function, NULL));
		PyGILState_Release(state);
	}
	return NULL;
}

static PyObject *bridge_call_in_thread(PyObject *module, PyObject *arguments)
{
	struct calls calls;
	if (!PyArg_ParseTuple(arguments, "Oi", &calls.function, &calls.n))
		return NULL;
	PyThreadState *state = PyEval_SaveThread();
	pthread_t thread;
	if (pthread_create(&thread, NULL, bridge_thread, &calls) == 0)
		pthread_join(thread, NULL);
	PyEval_RestoreThread(state);
	Py_RETURN_NONE;
}

/* What a fork, or a host short of memory, does to a page of the interpreter's constants. */
static PyObject *bridge_drop_type_name(PyObject *module, PyObject *unused)
{
	const char *name = PyCode_Type.tp_name;
	if (madvise((void *)(name - (uintptr_t)name % 4096), 4096, MADV_DONTNEED) < 0)
		return PyErr_SetFromErrno(PyExc_OSError);
	Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
	{"call", bridge_call, METH_O, NULL},
	{"call_often", bridge_call_often, METH_VARARGS, NULL},
	{"read_zeros", bridge_read_zeros, METH_O, NULL},
	{"call_in_thread", bridge_call_in_thread, METH_VARARGS, NULL},
	{"drop_type_name", bridge_drop_type_name, METH_NOARGS, NULL},
	{NULL},
};

static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
	{Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
	{0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "bridge", .m_methods = methods,
				 .m_slots = slots};

PyMODINIT_FUNC PyInit_bridge(void)
{
	return PyModuleDef_Init(&definition);
}
