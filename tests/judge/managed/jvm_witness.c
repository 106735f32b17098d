/* A JVMTI agent through which the judge asks the JVM about itself. witness.py describes the files.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <jvmti.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "witness.h"

/* The arguments of AsyncGetCallTrace(), which no header declares. */
struct call_frame {
	jint bci;
	jmethodID method;
};

struct call_trace {
	JNIEnv *env;
	jint n_frames;
	struct call_frame *frames;
};

static JavaVM *vm;
static jvmtiEnv *jvmti;
static void (*get_call_trace)(struct call_trace *, jint, void *);
static struct witness witness;

/* Gives each method an id, since a trace can only name those that have one, and lists it. */
static void JNICALL list_methods(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass class)
{
	jint n_methods = 0;
	jmethodID *methods = NULL;
	char *holder = NULL, *file = NULL;
	if ((*ti)->GetClassMethods(ti, class, &n_methods, &methods))
		return;
	(*ti)->GetClassSignature(ti, class, &holder, NULL);
	(*ti)->GetSourceFileName(ti, class, &file);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	for (int i = 0; i < n_methods; i++) {
		char *name = NULL;
		jint n_lines = 0;
		jvmtiLineNumberEntry *lines = NULL;
		(*ti)->GetMethodName(ti, methods[i], &name, NULL, NULL);
		(*ti)->GetLineNumberTable(ti, methods[i], &n_lines, &lines);
		fprintf(out, "method\t%p\t%s\t%s\t%s\t", (void *)methods[i], holder, name,
			file ? file : "");
		for (int j = 0; j < n_lines; j++)
			fprintf(out, "%ld:%d ", (long)lines[j].start_location,
				lines[j].line_number);
		fputc('\n', out);
		(*ti)->Deallocate(ti, (void *)name);
		(*ti)->Deallocate(ti, (void *)lines);
	}
	fclose(out);
	if (write(witness.code, text, size) < 0)
		abort();
	free(text);
	(*ti)->Deallocate(ti, (void *)holder);
	(*ti)->Deallocate(ti, (void *)file);
	(*ti)->Deallocate(ti, (void *)methods);
}

static void JNICALL list_early_classes(jvmtiEnv *ti, JNIEnv *env, jthread thread)
{
	jint n_classes;
	jclass *classes;
	(*ti)->GetLoadedClasses(ti, &n_classes, &classes);
	for (int i = 0; i < n_classes; i++)
		list_methods(ti, env, thread, classes[i]);
	(*ti)->GenerateEvents(ti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*ti)->GenerateEvents(ti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

/* AsyncGetCallTrace() answers only if someone listens to this event. */
static void JNICALL ignore_class(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass class)
{
}

static void JNICALL list_compiled(jvmtiEnv *ti, jmethodID method, jint size, const void *start,
				  jint n_places, const jvmtiAddrLocationMap *places,
				  const void *more)
{
	dprintf(witness.code, "code\t%p\t%d\t%p\n", start, size, (void *)method);
}

static void JNICALL list_stub(jvmtiEnv *ti, const char *name, const void *start, jint size)
{
	dprintf(witness.code, "stub\t%p\t%d\t%s\n", start, size, name);
}

static void answer(int number, siginfo_t *info, void *interrupted)
{
	static struct call_frame frames[WITNESS_MAX_FRAMES];
	struct call_trace trace = {.frames = frames};
	struct witness_question asked = witness_read_question(&witness);
	ucontext_t context = *(ucontext_t *)interrupted;
	context.uc_mcontext.gregs[REG_RIP] = (greg_t)asked.pc;
	context.uc_mcontext.gregs[REG_RSP] = (greg_t)asked.sp;
	context.uc_mcontext.gregs[REG_RBP] = (greg_t)asked.fp;
	if ((*vm)->GetEnv(vm, (void **)&trace.env, JNI_VERSION_1_6))
		return;
	get_call_trace(&trace, WITNESS_MAX_FRAMES, &context);
	for (int i = 0; i < trace.n_frames; i++)
		witness_say(&witness, "%p\t%d\n", (void *)frames[i].method, frames[i].bci);
	if (trace.n_frames > 0)
		witness_say(&witness, "end\n");
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *loader, char *options, void *reserved)
{
	vm = loader;
	get_call_trace = dlsym(RTLD_DEFAULT, "AsyncGetCallTrace");
	if (!get_call_trace || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0))
		return JNI_ERR;
	witness_open(&witness, answer);
	jvmtiCapabilities wanted = {.can_get_line_numbers = 1,
				    .can_get_source_file_name = 1,
				    .can_generate_compiled_method_load_events = 1};
	jvmtiEventCallbacks callbacks = {.VMInit = list_early_classes,
					 .ClassLoad = ignore_class,
					 .ClassPrepare = list_methods,
					 .CompiledMethodLoad = list_compiled,
					 .DynamicCodeGenerated = list_stub};
	jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_CLASS_LOAD,
			       JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
			       JVMTI_EVENT_DYNAMIC_CODE_GENERATED};
	if ((*jvmti)->AddCapabilities(jvmti, &wanted) ||
	    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks))
		return JNI_ERR;
	for (size_t i = 0; i < sizeof events / sizeof *events; i++)
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
	return JNI_OK;
}
