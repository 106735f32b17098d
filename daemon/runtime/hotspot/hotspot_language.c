/* What reports know of Java, and of the other languages that HotSpot runs. */
#include "runtime/language.h"

static const struct runtime_activity activities[] = {
	/* The collector's threads also do these, which collect nothing. */
	{
		.symbols = LANGUAGE_LIST("VM_HeapDumper::*", "ParHeapInspectTask::*",
					 "ParallelSPCleanupTask::*", "ParallelCleanupTask::*",
					 "PretouchTask::*", "G1PretouchTask::*"),
	},
	{
		ACTIVITY_GARBAGE_COLLECTION,
		.symbols = LANGUAGE_LIST(
			/* The pauses of each collector, on the VM thread. */
			"VM_G1Collect*", "VM_G1Inc*", "VM_G1Pause*", "VM_G1Try*",
			"VM_G1Concurrent*", "VM_CGC_Operation::*", "VM_CMS_*", "VM_GenCollect*",
			"VM_Serial*Collect*", "VM_ParallelGC*", "VM_ParallelCollect*",
			"VM_CollectForMetadata*", "VM_ShenandoahInit*", "VM_ShenandoahFinal*",
			"VM_Shenandoah*GC::*", "VM_ZOperation::*", "VM_XOperation::*",
			/* A thread of the program asks for a collection, or waits for memory. */
			"JVM_GC", "G1CollectedHeap::do_collection_pause",
			"G1CollectedHeap::try_collect*", "GCLocker::stall_until_clear",
			"GC_locker::stall_until_clear", "[XZ]PageAllocator::alloc_page_stall",
			"ZPageAllocator::alloc_page_blocking", "Shenandoah*::handle_alloc_failure",
			"ShenandoahPacer::pace_for_alloc"),
	},
	{
		ACTIVITY_GARBAGE_COLLECTION,
		.symbols = LANGUAGE_LIST("VMThread::execute", "VMThread::wait_until_executed"),
		.callers = LANGUAGE_LIST("*::mem_allocate*", "MemAllocator::*", "*Heap::collect",
					 "*::satisfy_failed_metadata_allocation", "JVM_GC",
					 "G1CollectedHeap::*"),
	},
	{
		ACTIVITY_COMPILATION,
		.symbols = LANGUAGE_LIST("CompileBroker::invoke_compiler_on_method",
					 "CompileBroker::wait_for_completion"),
	},
	{
		"[safepoint]",
		"at a safepoint",
		.strikes_anywhere = true,
		.symbols = LANGUAGE_LIST("SafepointSynchronize::block",
					 "SafepointSynchronize::begin", "SafepointSynchronize::end",
					 "SafepointSynchronize::handle_polling_page_exception",
					 "SafepointBlob"),
	},
	{
		"[contended monitor]",
		"for a monitor",
		.symbols =
			LANGUAGE_LIST("ObjectMonitor::EnterI", "ObjectMonitor::ReenterI",
				      "ObjectMonitor::TrySpin", "ObjectMonitor::enter_internal",
				      "ObjectMonitor::reenter_internal", "ObjectMonitor::try_spin",
				      "ObjectMonitor::enter_with_contention_mark"),
	},
	/* The kernel keeps 15 bytes of a thread's name. */
	{
		ACTIVITY_GARBAGE_COLLECTION,
		.symbols = LANGUAGE_LIST("GCTaskThread::run", "ConcurrentMark*Thread::run",
					 "ConcurrentG1RefineThread::run", "G1*Thread::run_service",
					 "Shenandoah*ControlThread::run_service", "G1ParTask::work",
					 "CM*Task::work", "ParNewGenTask::work", "CMS*Task::work",
					 "G1Par*Task::work"),
		.threads = LANGUAGE_LIST("GC Thread#*", "GC task thread*", "ParGC Thread#*",
					 "Gang worker#*", "G1 *", "CMS *", "[XZ]Worker*",
					 "[XZ]Driver*", "[XZ]Director", "[XZ]Unmapper",
					 "[XZ]Uncommitter*", "Shenandoah *"),
	},
	{
		ACTIVITY_COMPILATION,
		.symbols = LANGUAGE_LIST("CompileBroker::compiler_thread_loop"),
		.threads = LANGUAGE_LIST("C[12] CompilerThre*"),
	},
	/* These have no label while they run. */
	{
		.threads = LANGUAGE_LIST("VM Thread", "VM Periodic Tas*", "Service Thread",
					 "Signal Dispatch*", "Monitor Deflati*", "Notification Th*",
					 "Sweeper thread", "[XZ]Stat", "RuntimeWorker#*"),
	},
};

const struct language hotspot_language = {
	LANGUAGE_NAMES("java", "Java"),
	.shades = {"#8fdc8f", "#9be09b", "#86d696", "#a5e39a", "#90dba5"},
	.firefox_colour = "green",
	.is_on_native_stack = true,
	.own_files = LANGUAGE_LIST("libjvm.so", "libjli.so", "java"),
	LANGUAGE_ACTIVITIES(activities),

	/* Locks and conditions both end in Unsafe.park, so only its callers tell them apart. */
	.thread_files = LANGUAGE_LIST(
		"java/lang/Object.java", "java/lang/Thread.java", "java/lang/ref/Reference.java",
		"*/misc/Unsafe.java", "java/util/concurrent/locks/*",
		"java/util/concurrent/Semaphore.java", "java/util/concurrent/ForkJoinPool.java"),
	.idle_functions = LANGUAGE_LIST("park", "wait*"),
	.lock_functions = LANGUAGE_LIST("*Lock.lock*", "*Lock.tryLock", "*StampedLock.acquire*",
					"*Semaphore.*cquire*", "*.acquireQueued", "*.reacquire"),
	.standard_files = LANGUAGE_LIST("java/*", "jdk/*", "sun/*"),

	.has_signatures = true,
	.serial_numbers = "(?<=\\$|\\$Proxy|Accessor)\\d+|(?<=CGLIB\\$\\$)[0-9a-f]+",
	.packaged_files = LANGUAGE_LIST("*.java", "*.kt", "*.scala", "*.groovy", "*.clj"),
	.source_roots = LANGUAGE_LIST("src", "src/*/*", "*/src/*/*", "*/*/src/*/*"),
};
