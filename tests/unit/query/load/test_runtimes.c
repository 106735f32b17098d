/* How reports show the stacks of runtimes whose frames lie on the native stack. */
#include "base/clock.h"
#include "tests/unit/query/asking.h"

#define JVM "/jdk/lib/libjvm.so"
#define NODE "/usr/bin/node"
#define FOLDED "'view': 'dump', 'format': 'folded'"
#define MAIN "JavaCalls::call;call_stub@java=[stub]:0;Shop.main@java=Shop.java:3;"
#define SERVE "node::Start;uv_run;node::OnRead;Builtins_JSEntry;serve@js=/app/a.js:3;"
#define LOCKS "@java=java/util/concurrent/locks/Some.java:1;"
#define PARK \
	"LockSupport.park" LOCKS "Unsafe.park@java=jdk/internal/misc/Unsafe.java:0;Parker::park"

static const struct shown {
	const char *program, *thread, *stack, *frames, *folded;
} shown[] = {
	{JVM, "main", MAIN "JVM_Work;?", NULL, "Shop.main;[libz.so.1+0x40]"},
	{JVM, "main", MAIN "vtable stub@java=[stub]:0", NULL, "Shop.main"},
	{JVM, "main", MAIN "vtable stub@java=[stub]:0", "java_only", "Shop.main"},
	{JVM, "main", MAIN "JVM_GC", "native", "JavaCalls::call;call_stub;Shop.main;JVM_GC"},
	{JVM, "main", MAIN "JVM_GC;?;fault_[k]", NULL, "Shop.main;[garbage collection];fault_[k]"},
	{JVM, "main", MAIN "JVM_GC;?;fault_[k]", "java_only", "Shop.main;[garbage collection]"},
	{JVM, "main", MAIN "JVM_GC", "js_only", "[native]"},
	{JVM, "main", MAIN "SerialHeap::mem_allocate", NULL, "Shop.main"},
	{JVM, "main", MAIN "JVM_DumpThreads;VMThread::execute", NULL, "Shop.main"},
	{JVM, "main", MAIN "SerialHeap::mem_allocate;VMThread::execute", NULL,
	 "Shop.main;[garbage collection]"},
	{JVM, "main", MAIN "SafepointBlob@java=[stub]:0;??", NULL, "Shop.main;[safepoint]"},
	{JVM, "C2", "CompileBroker::invoke_compiler_on_method;Parse::do", NULL,
	 "[JIT compilation]"},
	{JVM, "C2", "CompileBroker::invoke_compiler_on_method;SafepointSynchronize::block", NULL,
	 "[safepoint]"},
	/* A thread's name counts only in a JVM, with no Java code, and where no symbol knows more.
	 */
	{JVM, "GC Thread#0", "?;??", NULL, "[libz.so.1+0x40];[garbage collection]"},
	{JVM, "C2 CompilerThre", "??", "java_only", "[JIT compilation]"},
	{JVM, "G1 importer", MAIN "??", NULL, "Shop.main"},
	{JVM, "GC Thread#0", "Thread::run;VM_HeapDumper::work", NULL,
	 "Thread::run;VM_HeapDumper::work"},
	{JVM, "VM Thread", "VMThread::run;VM_ThreadDump::doit", NULL,
	 "VMThread::run;VM_ThreadDump::doit"},
	{"/bin/app", "GC Thread#0", "main;JVM_GC", NULL, "main;JVM_GC"},

	{NODE, "node", SERVE "node::Zlib::Work;std::sort;deflate;??", NULL,
	 "uv_run;serve;deflate;[node+0x0]"},
	{NODE, "node", SERVE "??;v8::internal::Runtime_Add;??", NULL, "uv_run;serve"},
	{"/srv/shop", "shop", SERVE "??;EVP_Digest", NULL, "uv_run;serve;EVP_Digest"},
	{NODE, "node", SERVE "v8::internal::Heap::CollectGarbage;??", "js_only",
	 "serve;[garbage collection]"},
	{NODE, "node", SERVE "v8::internal::Compiler::Compile;load@js=/app/a.js:20", NULL,
	 "uv_run;serve;load"},
	{NODE, "node", "node::Worker;v8::internal::OptimizedCompilationJob::ExecuteJob", NULL,
	 "[JIT compilation]"},
	{NODE, "node", "main;node::Start;uv_run;node::OnRead", NULL, "uv_run;node::OnRead"},
	{NODE, "node", "worker;node::Zlib::Work;deflate", NULL, "worker;node::Zlib::Work;deflate"},
	{"/bin/bitcoind", "b", "main;node::Load;std::sort", NULL, "main;node::Load;std::sort"},
	{"/bin/peer", "p", "main;node::run;uv_run;node::read", NULL,
	 "main;node::run;uv_run;node::read"},
	{NODE, "node", SERVE "v8impl::Invoke;&node::walk;v8::Array::New", NULL,
	 "uv_run;serve;node::walk"},
};

static void a_runtime_is_hidden_and_what_it_does_is_named(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
		recording_deploy(r, 0);
		r->program = shown[i].program;
		r->thread = shown[i].thread;
		recording_add(r, 1, shown[i].stack);
		recording_next(r);
		g_autofree char *question =
			g_strdup_printf(FOLDED ", 'filter': {'pids': [%u], 'frames': '%s'}", r->pid,
					shown[i].frames ?: "default");
		g_autofree char *wanted = g_strconcat(shown[i].folded, " 1\n", NULL);
		assert_string_equal(ask_data(*state, "", question), wanted);
	}
}

static void a_cut_stack_stays_cut_and_focus_sees_an_activity(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	r->program = JVM;
	recording_add(r, 1, MAIN "JVM_GC");
	r->end = STACK_CUT_DEPTH;
	recording_add(r, 2, "Shop.price@java=Shop.java:20");
	recording_next(r);
	assert_has(ask_data(*state, "", FOLDED ", 'filter': {'frames': 'java_only'}"),
		   "[truncated];Shop.price 2\n");
	assert_string_equal(
		ask_data(*state, "", FOLDED ", 'filter': {'frames': 'native', 'focus': 'garbage'}"),
		"JavaCalls::call;call_stub;Shop.main;JVM_GC 1\n");
}

static void namesakes_stay_apart_in_tables_and_are_one_in_folded_stacks(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 9, "a.Cart.price|(int)@java=a/Cart.java:10");
	recording_add(r, 7, "a.Cart.price|(long)@java=a/Cart.java:10");
	recording_add(r, 5, "a.Cart.add|(int)@java=a/Cart.java:30");
	recording_add(r, 3, "(anonymous)@js=/app/a.js:10");
	recording_add(r, 1, "(anonymous)@js=/app/a.js:20");
	recording_next(r);
	assert_string_equal(ask_data(*state, "", FOLDED),
			    "(anonymous) 4\na.Cart.add 5\na.Cart.price 16\n");
	assert_string_equal(ask_data(*state, "function", "'view': 'top'"),
			    "a.Cart.price(int)\na.Cart.price(long)\na.Cart.add\n"
			    "(anonymous) a.js:10\n(anonymous) a.js:20\n");
	assert_has(ask_data(*state, "function detail", "'view': 'functions', 'format': 'json'"),
		   "a.Cart.price|(int)\na.Cart.price|(long)\na.Cart.add|(int)\n(anonymous)|-\n");
	assert_has(ask(*state, "", "'view': 'callers', 'options': {'function': 'price'}"),
		   "Name one of: a.Cart.price(int) (36.0%), a.Cart.price(long)");
	assert_has(ask_data(*state, "detail self_samples",
			    "'view': 'callers', 'format': 'json', "
			    "'options': {'function': 'price(long)'}"),
		   "(long)|7\n");
	assert_has(ask(*state, "",
		       "'view': 'callers', 'options': {'function': 'a.js:20:(anonymous)'}"),
		   "(anonymous) a.js:20");
}

static void approximate_lines_are_marked_and_counted(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 6, "~Cart.price@java=Cart.java:12");
	recording_add(r, 1, "Cart.price@java=Cart.java:12");
	recording_add(r, 3, "Cart.price@java=Cart.java:14");
	recording_next(r);
	const char *text = ask(*state, "site", "'view': 'lines'");
	assert_has(text, "Cart.java:~12:Cart.price\nCart.java:14:Cart.price\n");
	assert_has(text, "60.0% of stacks end in an approximate line (~)");
	assert_has(ask(*state, "", "'view': 'hotpath'"), "approximate line");
	assert_string_equal(
		ask_data(*state, "line approximate_samples", "'view': 'lines', 'format': 'json'"),
		"12|6\n14|0\n");
}

static void add_wait(struct recording *r, const char *thread, unsigned ms, const char *stack)
{
	r->thread = thread;
	r->tid = g_str_hash(thread) % 100000;
	r->wait_ns = ms * NSEC_PER_MSEC;
	recording_add(r, 1, stack);
	r->wait_ns = 0;
}

static void pools_are_idle_and_contended_locks_are_not(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	r->program = JVM;
	add_wait(r, "monitor", 400, MAIN "ObjectMonitor::EnterI;pthread_cond_wait;!lock");
	add_wait(r, "lock", 300, MAIN "ReentrantLock.lock" LOCKS PARK ";!lock");
	add_wait(r, "stripped", 200, MAIN "??;!lock");
	add_wait(r, "pool", 1000,
		 "Queue.take@java=java/util/Queue.java:1;ConditionObject.await" LOCKS PARK
		 ";!lock");
	add_wait(r, "Reference Handler", 990,
		 "Reference.waitForReferencePendingList@java=java/lang/ref/"
		 "Reference.java:0;??;!lock");
	add_wait(r, "GC Thread#0", 980, "??;!lock");
	recording_next(r);
	const char *wanted = "waiting|monitor\nwaiting|lock\nwaiting|stripped\n"
			     "idle|pool\nidle|Reference Handler\n";
	assert_has(ask_data(*state, "state thread",
			    "'view': 'waits', 'format': 'json', 'filter': {'frames': 'native'}"),
		   wanted);
	assert_string_equal(
		ask_data(*state, "state function", "'view': 'waits', 'format': 'json'"),
		"waiting|Shop.main\nwaiting|Shop.main\nwaiting|Shop.main\nidle|Queue.take\n"
		"idle|Reference.waitForReferencePendingList\nidle|[waiting for work]\n");
	assert_has(ask(*state, "", "'view': 'waits'"), "Shop.main > [contended monitor]");
}

static void an_unread_frame_does_not_turn_a_condition_into_a_lock(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	add_wait(r, "pool", 1000, "|@java=:0;pthread_cond_wait;!lock");
	recording_next(r);
	assert_string_equal(ask_data(*state, "state", "'view': 'waits', 'format': 'json'"),
			    "idle\n");
}

static void explain_names_a_collection_and_the_pause_that_it_causes(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	r->program = JVM;
	for (int i = 0; i < 30; i++) {
		r->thread = "main";
		recording_add(r, 20, MAIN "Shop.price@java=Shop.java:20");
		add_wait(r, "pool", 1000, PARK ";!lock");
		if (i == 20) {
			add_wait(r, "a", 300,
				 MAIN "A.run@java=A.java:1;SafepointSynchronize::block;!lock");
			add_wait(r, "b", 400,
				 MAIN "B.run@java=B.java:1;SafepointSynchronize::block;!lock");
			r->thread = "GC Thread#0";
			recording_add(r, 90, "??");
		}
		recording_next(r);
	}
	const char *text = ask(*state, "", "'view': 'explain'");
	assert_has(text, "[garbage collection] rose");
	assert_has(text, "Threads waited 700 ms at a safepoint");
}

static void diff_follows_lambdas_overloads_and_packages_across_a_deploy(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 9, "S.main@java=S.java:1+2;S.lambda$main$0@java=S.java:10+1");
	recording_add(r, 7, "S.main@java=S.java:1+3;S.price|(int)@java=S.java:20+1");
	recording_add(r, 5, "S.main@java=S.java:1+4;S.old|(int)@java=S.java:30+1");
	recording_add(r, 3,
		      "next@js=/blue/node_modules/x/i.js:5+1;(anonymous)@js=/blue/node_modules/x/"
		      "i.js:9+1");
	recording_next(r);
	recording_deploy(r, 0);
	recording_add(r, 9, "S.main@java=S.java:5+2;S.lambda$main$1@java=S.java:14+1");
	recording_add(r, 7, "S.other@java=S.java:50+3;S.price|(int)@java=S.java:24+1");
	recording_add(r, 4, "S.main@java=S.java:5+4;S.old|(long)@java=S.java:30+1");
	recording_add(r, 3,
		      "next@js=/green/node_modules/x/i.js:7+1;(anonymous)@js=/green/node_modules/x/"
		      "i.js:11+1");
	recording_next(r);
	assert_has(
		ask_data(*state, "function line self_samples",
			 "'view': 'functions', 'format': 'json'"),
		"S.lambda$main$1|14|18\nS.price|24|14\n(anonymous)|11|6\nS.old|30|5\nS.old|30|4\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_runtime_is_hidden_and_what_it_does_is_named),
		scratch_test(a_cut_stack_stays_cut_and_focus_sees_an_activity),
		scratch_test(namesakes_stay_apart_in_tables_and_are_one_in_folded_stacks),
		scratch_test(approximate_lines_are_marked_and_counted),
		scratch_test(pools_are_idle_and_contended_locks_are_not),
		scratch_test(an_unread_frame_does_not_turn_a_condition_into_a_lock),
		scratch_test(explain_names_a_collection_and_the_pause_that_it_causes),
		scratch_test(diff_follows_lambdas_overloads_and_packages_across_a_deploy),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
