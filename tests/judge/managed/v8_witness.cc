// A Node addon through which the judge asks V8 about itself. witness.py describes the files.
//
// V8 gives an exact trace only from C++ that JavaScript has called. So the handler forks, and the
// child makes it look as if the frame in question had made such a call. V8 may abort there, where
// that frame has no deoptimisation data; the process that is judged is not affected.
#include <algorithm>
#include <node.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <v8-profiler.h>

#include "witness.h"

namespace
{

// What V8 leaves on the stack when JavaScript calls C++. Its frame pointer is at caller_fp.
struct ExitFrame {
	uintptr_t pc, *sp, marker, caller_fp, caller_pc;
};
constexpr uintptr_t EXIT_MARKER = 3 << 1, MAX_MARKER = 100, ISOLATE_WORDS = 64;

witness files;
thread_local v8::Isolate *isolate;
thread_local uintptr_t *last_exit_frame; // The isolate's pointer to it.
v8::Global<v8::Context> *context;

const char *text(const v8::String::Utf8Value &value)
{
	return *value ? *value : "";
}

struct CodeLister : v8::CodeEventHandler {
	using CodeEventHandler::CodeEventHandler;

	void Handle(v8::CodeEvent *event) override
	{
		auto start = reinterpret_cast<void *>(event->GetCodeStartAddress());
		size_t size = event->GetCodeSize();
		switch (event->GetCodeType()) {
		case v8::kRelocationType:
			dprintf(files.code, "move\t%p\t%zu\t%#lx\n", start, size,
				event->GetPreviousCodeStartAddress());
			break;
		case v8::kBuiltinType:
		case v8::kBytecodeHandlerType:
		case v8::kRegExpType:
		case v8::kStubType:
			dprintf(files.code, "stub\t%p\t%zu\t%s\n", start, size,
				event->GetComment());
			break;
		default: // Only moves are reported by the collector's threads.
			v8::HandleScope scope(isolate);
			dprintf(files.code, "code\t%p\t%zu\t%s\t%s\n", start, size,
				text({isolate, event->GetFunctionName()}),
				text({isolate, event->GetScriptName()}));
		}
	}
};

// Called from JavaScript, so the isolate points to an exit frame not far up the stack.
uintptr_t *find_last_exit_frame()
{
	auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
	for (auto *word = reinterpret_cast<uintptr_t *>(isolate);; word++) {
		if (*word <= here || *word > here + 8192 || *word % sizeof(uintptr_t))
			continue;
		const auto *fp = reinterpret_cast<const uintptr_t *>(*word);
		if (fp[-1] < MAX_MARKER && fp[-2] > here && fp[-2] < *word)
			return word;
	}
}

[[noreturn]] void answer_as_child(witness_question asked, uintptr_t innermost_fp)
{
	prctl(PR_SET_DUMPABLE, 0);
	close(STDERR_FILENO);
	for (int number : {SIGSEGV, SIGALRM})
		signal(number, SIG_DFL);
	alarm(5);
	// A frame that calls C without an exit frame notes itself in the isolate, and V8 begins
	// there.
	auto *words = reinterpret_cast<uintptr_t *>(isolate);
	std::replace(words, words + ISOLATE_WORDS, innermost_fp, uintptr_t{0});
	ExitFrame frame = {asked.pc, &frame.marker, EXIT_MARKER, asked.fp, asked.pc};
	frame.sp = reinterpret_cast<uintptr_t *>(&frame.sp);
	*last_exit_frame = reinterpret_cast<uintptr_t>(&frame.caller_fp);

	v8::HandleScope scope(isolate);
	v8::Context::Scope entered(context->Get(isolate));
	auto options = static_cast<v8::StackTrace::StackTraceOptions>(
		v8::StackTrace::kDetailed | v8::StackTrace::kExposeFramesAcrossSecurityOrigins);
	auto trace = v8::StackTrace::CurrentStackTrace(isolate, WITNESS_MAX_FRAMES, options);
	for (int i = 0; i < trace->GetFrameCount(); i++) {
		auto call = trace->GetFrame(isolate, i);
		witness_say(&files, "%s\t%s\t%d\n", text({isolate, call->GetFunctionName()}),
			    text({isolate, call->GetScriptName()}), call->GetLineNumber());
	}
	witness_say(&files, "end\n");
	_exit(0);
}

void answer(int, siginfo_t *, void *interrupted)
{
	if (!isolate)
		return;
	// V8 keeps its heap from children. The call fails at the page before the vDSO.
	uintptr_t vdso = getauxval(AT_SYSINFO_EHDR), top = (1UL << 47) - 4096;
	syscall(SYS_madvise, 0, vdso, MADV_DOFORK);
	syscall(SYS_madvise, vdso, top - vdso, MADV_DOFORK);
	auto child = static_cast<pid_t>(syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0));
	if (!child)
		answer_as_child(witness_read_question(&files),
				static_cast<ucontext_t *>(interrupted)->uc_mcontext.gregs[REG_RBP]);
	while (waitpid(child, nullptr, __WALL) < 0 && errno == EINTR) {
	}
}

} // namespace

NODE_MODULE_INIT()
{
	isolate = v8::Isolate::GetCurrent();
	::context = new v8::Global<v8::Context>(isolate, context);
	last_exit_frame = find_last_exit_frame();
	witness_open(&files, answer);
	(new CodeLister(isolate))->Enable();
	// Only this makes V8 look again whether anyone wants to hear of code that moves.
	isolate->SetJitCodeEventHandler(v8::kJitCodeEventDefault, [](const v8::JitCodeEvent *) {});
}
