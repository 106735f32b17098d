/* An extension module with a pool of threads, which take turns with thread states that its caller
 * has made. Thread N has the native frame worker_N, and runs the Python function job_N. */
#include <Python.h>
#include <pthread.h>

#include "../workloads/workload.h"

#define N_WORKERS 3
#define N_STATES 4

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static PyThreadState *idle_states[N_STATES];
static unsigned n_taken, n_returned;

/* The buffer is never written, so it keeps the addresses that deeper calls have left there. */
FRAME static void burn(void)
{
	char leftovers[8192];
	__asm__ volatile("" : : "r"(leftovers));
	spin_until(thread_cpu_s() + 0.002);
}

FRAME static PyObject *lender_burn(PyObject *module, PyObject *unused)
{
	PyThreadState *state = PyEval_SaveThread();
	burn();
	PyEval_RestoreThread(state);
	Py_RETURN_NONE;
}

FRAME static void between_jobs(void)
{
	burn();
}

static void work(const char *job)
{
	for (;;) {
		pthread_mutex_lock(&lock);
		PyThreadState *state = idle_states[n_taken++ % N_STATES];
		pthread_mutex_unlock(&lock);

		PyEval_RestoreThread(state);
		PyObject *result = PyObject_CallMethod(PyImport_AddModule("__main__"), job, NULL);
		if (!result)
			Py_FatalError(job);
		Py_DecRef(result);
		PyEval_SaveThread();

		pthread_mutex_lock(&lock);
		idle_states[n_returned++ % N_STATES] = state;
		pthread_mutex_unlock(&lock);
		between_jobs();
	}
}

#define WORKER(n)                                   \
	FRAME static void *worker_##n(void *unused) \
	{                                           \
		work("job_" #n);                    \
		return NULL;                        \
	}
WORKER(0)
WORKER(1)
WORKER(2)

/* Defines burn() and whatever `source` does in the current interpreter. */
static void define_jobs(const char *source)
{
	static PyMethodDef method = {"burn", lender_burn, METH_NOARGS};
	PyObject_SetAttrString(PyImport_AddModule("__main__"), "burn",
			       PyCFunction_New(&method, NULL));
	PyRun_SimpleString(source);
}

static PyObject *lender_start(PyObject *module, PyObject *arguments)
{
	const char *source;
	int n_interpreters;
	if (!PyArg_ParseTuple(arguments, "si", &source, &n_interpreters))
		return NULL;
	PyThreadState *own = PyThreadState_Get(), *other = own;
	define_jobs(source);
	if (n_interpreters > 1) {
		other = Py_NewInterpreter();
		if (!other)
			Py_FatalError("no second interpreter");
		define_jobs(source);
		PyThreadState_Swap(own);
	}
	for (int i = 0; i < N_STATES; i++)
		idle_states[i] = PyThreadState_New((i % 2 ? other : own)->interp);
	void *(*workers[N_WORKERS])(void *) = {worker_0, worker_1, worker_2};
	for (int i = 0; i < N_WORKERS; i++)
		pthread_create(&(pthread_t){0}, NULL, workers[i], NULL);
	Py_RETURN_NONE;
}

/* Calls a function with a second thread state of the same interpreter. */
FRAME static PyObject *lender_nest(PyObject *module, PyObject *function)
{
	PyThreadState *outer = PyThreadState_Swap(PyThreadState_New(PyThreadState_Get()->interp));
	PyObject *result = PyObject_CallObject(function, NULL);
	PyThreadState_Swap(outer);
	return result;
}

PyMODINIT_FUNC PyInit_lender(void)
{
	static PyMethodDef methods[] = {
		{"start", lender_start, METH_VARARGS}, {"nest", lender_nest, METH_O}, {NULL}};
	static PyModuleDef module = {PyModuleDef_HEAD_INIT, "lender", NULL, -1, methods};
	PyObject *made = PyModule_Create(&module);
#ifdef Py_GIL_DISABLED
	PyUnstable_Module_SetGIL(made, Py_MOD_GIL_NOT_USED);
#endif
	return made;
}
