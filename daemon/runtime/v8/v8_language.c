/* What reports know of JavaScript. */
#include "runtime/language.h"

#define V8(name) "v8::internal::" name

static const struct runtime_activity activities[] = {
	{
		ACTIVITY_GARBAGE_COLLECTION,
		.symbols = LANGUAGE_LIST(
			V8("Heap::Collect*Garbage*"), V8("Heap::PerformGarbageCollection"),
			V8("Heap::StartIncrementalMarking"), V8("IncrementalMarking::Advance*"),
			V8("IncrementalMarking::Step"), V8("IncrementalMarkingJob::Task::Run*"),
			V8("ConcurrentMarking::*Run*"), V8("Scavenger*::*"),
			V8("MarkCompactCollector::CollectGarbage"), V8("Sweeper::*Job::Run*"),
			V8("Sweeper::*ParallelSweep*"), V8("Sweeper::RawSweep"),
			V8("ArrayBufferSweeper::*Sweep*"), V8("Evacuator::EvacuatePage"),
			V8("PageEvacuationJob::*"), V8("PointersUpdatingJob::*"),
			V8("YoungGenerationMarkingJob::*"), V8("*ParallelClearingJob::*")),
	},
	{
		ACTIVITY_COMPILATION,
		.symbols = LANGUAGE_LIST(
			V8("Compiler::Compile*"), V8("Compiler::Finalize*"),
			V8("Compiler::GetSharedFunctionInfoFor*"), V8("Compiler::GetFunctionFrom*"),
			V8("Compiler::GetWrappedFunction"), V8("OptimizedCompilationJob::*Job"),
			V8("OptimizingCompile*::CompileTask::Run*"),
			V8("BackgroundCompileTask::Run"), V8("baseline::*Compiler*::Compile*"),
			V8("baseline::*::JobDispatcher::Run"),
			V8("maglev::MaglevConcurrentDispatcher::JobTask::Run"),
			V8("RegExpImpl::Compile*"), V8("wasm::WasmCompilationUnit::Execute*")),
	},
	{
		"[Atomics.wait]",
		"for a condition",
		.is_by_choice = true,
		.symbols = LANGUAGE_LIST(V8("FutexEmulation::Wait*")),
	},
	{
		.symbols = LANGUAGE_LIST("node::*::PlatformWorkerThread"),
		.threads = LANGUAGE_LIST("*V8Worker"),
	},
};

const struct language v8_language = {
	LANGUAGE_NAMES("js", "JavaScript"),
	.shades = {"#d3b3f5", "#dab9f7", "#cdb0f2", "#e0bdf5", "#d5bcfa"},
	.firefox_colour = "purple",
	.is_on_native_stack = true,
	/* Node is often one file, with OpenSSL, zlib, ICU and libuv inside it. */
	.own_files = LANGUAGE_LIST("node", "nodejs", "libnode.so*"),
	.own_symbols = LANGUAGE_LIST("v8::*", "node::*", "Builtins_*", "v8impl::*",
				     "v8_inspector::*", "cppgc::*", "heap::base::*", "unibrow::*"),
	.shared_symbols = LANGUAGE_LIST("std::*", "__gnu_cxx::*", "absl::*",
					"*(anonymous namespace)*", "*thunk to *", "napi_*",
					"node_*", "main", "PushAllRegistersAndIterateStack"),
	.event_loop = "uv_run",
	.loop_callers = LANGUAGE_LIST("node::Start", "node::SpinEventLoop*", "node::worker::*"),
	LANGUAGE_ACTIVITIES(activities),

	.standard_files = LANGUAGE_LIST("node:*", ""), /* A builtin has no file. */
	.anonymous_name = "(anonymous)",
	.package_folder = "/node_modules/",
};
