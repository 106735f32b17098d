/* libprofd-jvm.so is a JVMTI agent. Loaded into a JVM, it adds a line to /tmp/perf-PID.map for each
 * piece of code as it is compiled. The JVM itself writes that file only on request, and by then the
 * code that was sampled may be gone. Names are spelt as in the JVM's own map: "double a.B.hot(int,
 * long[])". */
#include <errno.h>
#include <fcntl.h>
#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int map_fd = -1;

static void add_line(const void *code, jint size, const char *name)
{
	char line[2048];
	int n = snprintf(line, sizeof(line), "%lx %x %.2000s", (unsigned long)code, size, name);
	for (char *c = line; (c = strchr(c, '\n'));)
		*c = '?';
	line[n++] = '\n';
	/* The line goes out in a single write, since several threads append. Errors are ignored: a
	 * full disk is no reason to disturb the JVM. */
	(void)!write(map_fd, line, (size_t)n);
}

/* Prints the first type in a descriptor such as "[Ljava/lang/String;I", and returns the rest. */
static const char *print_type(FILE *out, const char *type)
{
	static const char letters[] = "BCDFIJSVZ";
	static const char *const primitives[] = {"byte", "char",  "double", "float",  "int",
						 "long", "short", "void",   "boolean"};
	size_t n_dimensions = strspn(type, "[");
	type += n_dimensions;
	const char *letter = *type ? strchr(letters, *type) : NULL;
	if (letter)
		fputs(primitives[letter - letters], out);
	else if (*type == 'L')
		while (*++type && *type != ';')
			fputc(*type == '/' ? '.' : *type, out);
	while (n_dimensions-- > 0)
		fputs("[]", out);
	return *type ? type + 1 : type;
}

static void add_method(const void *code, jint size, const char *class, const char *method,
		       const char *descriptor)
{
	char *name;
	size_t length;
	const char *closing = strrchr(descriptor, ')');
	FILE *out = closing ? open_memstream(&name, &length) : NULL;
	if (!out)
		return;
	print_type(out, closing + 1);
	fputc(' ', out);
	print_type(out, class);
	fprintf(out, ".%s(", method);
	for (const char *at = descriptor + 1; at < closing; at = print_type(out, at))
		fputs(at > descriptor + 1 ? ", " : "", out);
	fputc(')', out);
	if (fclose(out) == 0)
		add_line(code, size, name);
	free(name);
}

static void JNICALL on_method(jvmtiEnv *env, jmethodID id, jint size, const void *code,
			      jint n_locations, const jvmtiAddrLocationMap *locations,
			      const void *compiler_data)
{
	jclass owner;
	char *class = NULL, *method = NULL, *descriptor = NULL;
	if ((*env)->GetMethodDeclaringClass(env, id, &owner) == JVMTI_ERROR_NONE &&
	    (*env)->GetClassSignature(env, owner, &class, NULL) == JVMTI_ERROR_NONE &&
	    (*env)->GetMethodName(env, id, &method, &descriptor, NULL) == JVMTI_ERROR_NONE)
		add_method(code, size, class, method, descriptor);
	(*env)->Deallocate(env, (unsigned char *)class);
	(*env)->Deallocate(env, (unsigned char *)method);
	(*env)->Deallocate(env, (unsigned char *)descriptor);
}

static void JNICALL on_stub(jvmtiEnv *env, const char *name, const void *code, jint size)
{
	add_line(code, size, name);
}

static void JNICALL add_existing_code(jvmtiEnv *env, JNIEnv *jni, jthread thread)
{
	(*env)->GenerateEvents(env, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*env)->GenerateEvents(env, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

static int create_map(void)
{
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
	if (fd < 0)
		fprintf(stderr, "libprofd-jvm.so: cannot create %s: %s\n", path, strerror(errno));
	return fd;
}

/* Creates the map file and subscribes to the JVM's events. Returns NULL if the agent is already
 * running or cannot start. */
static jvmtiEnv *start(JavaVM *vm)
{
	static const jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_COMPILED_METHOD_LOAD,
					    JVMTI_EVENT_DYNAMIC_CODE_GENERATED};
	const jvmtiCapabilities needs = {.can_generate_compiled_method_load_events = 1};
	const jvmtiEventCallbacks callbacks = {.VMInit = add_existing_code,
					       .CompiledMethodLoad = on_method,
					       .DynamicCodeGenerated = on_stub};
	jvmtiEnv *env;
	if (map_fd >= 0)
		return NULL;
	if ((*vm)->GetEnv(vm, (void **)&env, JVMTI_VERSION_1_0) != JNI_OK ||
	    (*env)->AddCapabilities(env, &needs) != JVMTI_ERROR_NONE) {
		fputs("libprofd-jvm.so: this JVM does not report the code that it compiles\n",
		      stderr);
		return NULL;
	}
	map_fd = create_map();
	if (map_fd < 0)
		return NULL;
	(*env)->SetEventCallbacks(env, &callbacks, sizeof(callbacks));
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		(*env)->SetEventNotificationMode(env, JVMTI_ENABLE, events[i], NULL);
	return env;
}

/* Always reports success, because an error here would keep the JVM from starting. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	start(vm);
	return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	jvmtiEnv *env = start(vm);
	if (env)
		add_existing_code(env, NULL, NULL);
	return map_fd >= 0 ? JNI_OK : JNI_ERR;
}
