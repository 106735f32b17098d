/* Preloaded into PHP, Ruby or Perl. On a signal it writes the runtime's own backtrace to the file
 * `answer` in WITNESS_FOLDER, with "end" as the last line. The runtime may have been stopped at any
 * instruction, so it is asked in a copy of the process, which is free to crash. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL (SIGRTMAX - 8)
#define PHP_STRING_TEXT 24
#define WEAK __attribute__((weak))

WEAK int zend_eval_string(const char *code, uintptr_t result[2], const char *name);
WEAK int rb_during_gc(void);
WEAK uintptr_t rb_make_backtrace(void);
WEAK uintptr_t rb_str_new_cstr(const char *text);
WEAK uintptr_t rb_ary_join(uintptr_t array, uintptr_t separator);
WEAK char *rb_string_value_cstr(volatile uintptr_t *string);
WEAK void *Perl_eval_pv(void *perl, const char *code, int32_t croak);
WEAK char *Perl_sv_2pv_flags(void *perl, void *value, size_t *length, uint32_t flags);
WEAK extern pthread_key_t PL_thr_key;

static char path[4096];

static const char *ask(void)
{
	if (zend_eval_string) {
		uintptr_t result[2] = {0};
		zend_eval_string(
			"(fn() => json_encode(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS)))()",
			result, "witness");
		return result[0] ? (const char *)result[0] + PHP_STRING_TEXT : NULL;
	}
	if (rb_make_backtrace) {
		/* Nothing can be allocated during a collection. */
		if (rb_during_gc())
			return NULL;
		uintptr_t text = rb_ary_join(rb_make_backtrace(), rb_str_new_cstr("\n"));
		return rb_string_value_cstr(&text);
	}
	void *perl = pthread_getspecific(PL_thr_key);
	void *text = Perl_eval_pv(perl,
				  "my $t = ''; for (my $i = 0; my @c = caller $i; $i++) {"
				  "$t .= join(qq(\\t), @c[1, 2, 3], $c[7] ? 'file' :"
				  "defined $c[6] ? 'text' : '') . qq(\\n) } $t",
				  0);
	return Perl_sv_2pv_flags(perl, text, &(size_t){0}, 0);
}

static void answer(void)
{
	const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGALRM};
	sigset_t none;
	for (size_t i = 0; i < sizeof(fatal) / sizeof(*fatal); i++)
		signal(fatal[i], SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	close_range(0, ~0U, 0);
	alarm(2);
	const char *text = ask();
	if (text)
		dprintf(open(path, O_WRONLY), "%s\nend\n", text);
}

static void on_signal(int number)
{
	int saved_errno = errno;
	/* The runtime hears nothing of this child, and nor does the tracer. */
	pid_t child = (pid_t)syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0);
	if (child == 0) {
		answer();
		_exit(0);
	}
	while (child > 0 && waitpid(child, NULL, __WALL) < 0 && errno == EINTR)
		;
	errno = saved_errno;
}

__attribute__((constructor)) static void start(void)
{
	snprintf(path, sizeof(path), "%s/answer", getenv("WITNESS_FOLDER"));
	sigaction(SIGNAL, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
		  NULL);
}
