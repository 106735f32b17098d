/* The files and the signal by which the judge talks to a witness. witness.py describes them. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WITNESS_MAX_FRAMES 2048
#define WITNESS_SIGNAL (SIGRTMAX - 8)

struct witness {
	int code, question, answer;
};

struct witness_question {
	uintptr_t pc, sp, fp;
};

static inline void witness_open(struct witness *w, void (*answer)(int, siginfo_t *, void *))
{
	const char *path = getenv("WITNESS_FOLDER");
	int folder = open(path ? path : "", O_PATH), flags = O_RDWR | O_CREAT | O_APPEND;
	w->code = openat(folder, "code", flags, 0600);
	w->question = openat(folder, "question", flags, 0600);
	w->answer = openat(folder, "answer", flags, 0600);
	close(folder);
	struct sigaction action = {.sa_flags = SA_SIGINFO | SA_RESTART};
	action.sa_sigaction = answer;
	sigaction(WITNESS_SIGNAL, &action, NULL);
}

static inline struct witness_question witness_read_question(const struct witness *w)
{
	struct witness_question asked;
	if (pread(w->question, &asked, sizeof asked, 0) != sizeof asked)
		abort();
	return asked;
}

/* Adds to the answer. Unlike dprintf() it does not allocate, as the thread may be in malloc(). */
__attribute__((format(printf, 2, 3))) static inline void witness_say(const struct witness *w,
								     const char *format, ...)
{
	char line[4096];
	va_list arguments;
	va_start(arguments, format);
	size_t size = (size_t)vsnprintf(line, sizeof line, format, arguments);
	va_end(arguments);
	if (size >= sizeof line || write(w->answer, line, size) < 0)
		abort();
}
