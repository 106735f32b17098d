/* Exports a profile in the Firefox Profiler's "processed" format. The version is fixed, and the
 * viewer upgrades the file as it loads it.
 *
 * The viewer's other format, Gecko, has no sample weights, so it could hold neither two sampling
 * frequencies nor off-CPU time. With that format the viewer also finds a frame's file and library
 * by matching patterns in the function's name. */
#include "query/costs/service_costs.h"
#include "query/export/common.h"
#include "query/export/json_stream.h"
#include "query/model/code_class.h"
#include "query/report/view.h"

#define PROCESSED_VERSION 60
#define GECKO_VERSION 33
#define RESOURCE_LIBRARY 1

struct writer {
	struct json_stream stream;
	const struct profile *profile;
	bool names_services; /* A process's name has its service too. */
	/* Each table refers only to tables that are written after it. So all of a table's entries
	 * have been numbered by the time that it is written. */
	struct numbering *frames, *functions, *objects;
	struct intern files, strings; /* Of const char *. Equal strings share a pointer. */
	/* The struct process of each process that already has a main thread. */
	struct intern mains;
};

struct process {
	const char *host;
	uint64_t pid;
};

static json_t *milliseconds(uint64_t ns)
{
	return json_real((double)ns / 1e6);
}

static json_t *string_index(struct writer *w, const char *text)
{
	return json_integer(intern_add(&w->strings, &text));
}

static const char *text_at(const struct intern *table, size_t index)
{
	return ((const char **)table->items)[index];
}

static void put_meta(struct json_stream *s, const struct profile *p)
{
	g_autofree char *title = export_title(p);
	json_stream_open(s, "meta", '{');
	json_stream_put(s, "version", json_integer(GECKO_VERSION));
	json_stream_put(s, "preprocessedProfileVersion", json_integer(PROCESSED_VERSION));
	json_stream_put(s, "product", json_string(title));
	json_stream_put(s, "importedFrom", json_string("profd " PROFD_VERSION));
	json_stream_put(s, "interval", milliseconds(p->period_ns));
	json_stream_put(s, "startTime", milliseconds((uint64_t)p->start_wall_ns));
	json_stream_put(s, "profilingStartTime", milliseconds(0));
	json_stream_put(s, "profilingEndTime",
			milliseconds((uint64_t)p->end_wall_ns - (uint64_t)p->start_wall_ns));
	json_stream_put(
		s, "sampleUnits",
		json_pack("{ss ss ss}", "time", "ms", "eventDelay", "ms", "threadCPUDelta", "ns"));
	/* These flags keep the viewer from asking Mozilla's servers for symbols and source code. */
	json_stream_members(s, json_pack("{sb sb sb}", "symbolicated", true,
					 "symbolicationNotSupported", true,
					 "sourceCodeIsNotOnSearchfox", true));
	json_stream_members(s, json_pack("{si si sb s[]}", "processType", 0, "stackwalk", 1,
					 "usesOnlyOneStackType", true, "markerSchema"));
	JSON_STREAM_ARRAY(s, "categories", code_class_count(), i,
			  json_pack("{ss ss s[s]}", "name", code_class_get(i).title, "color",
				    code_class_get(i).firefox_colour, "subcategories", "Other"));
	json_stream_close(s, '}');
}

/* Begins a table, which in this format is an object with a length and an array for each column. */
static void open_table(struct json_stream *s, const char *key, size_t length)
{
	json_stream_open(s, key, '{');
	json_stream_put(s, "length", json_integer((json_int_t)length));
}

static void put_empty_table(struct json_stream *s, const char *key, const char *const columns[])
{
	open_table(s, key, 0);
	for (; *columns; columns++)
		json_stream_put(s, *columns, json_array());
	json_stream_close(s, '}');
}

/* The profile's stack 0 is empty, and has no row. */
static json_t *stack_index(uint32_t stack)
{
	return stack ? json_integer(stack - 1) : json_null();
}

static json_t *sample_weight(const struct profile *p, const struct sample *sample)
{
	if (!measures[p->measure].is_periodic)
		return milliseconds(sample->weight_ns);
	return json_real((double)sample->weight_ns / (double)p->period_ns);
}

/* Returns the CPU time that the thread itself used for this sample, without the host's weight. It
 * sets the height of the thread's activity graph, which would otherwise show the thread as busy
 * between any two of its samples. */
static json_t *sample_cpu(const struct profile *p, const struct sample *sample)
{
	uint64_t host_weight = slot_summary_weight(&profile_slot(p, sample->slot)->summary);
	return json_integer(
		sample->wait == PROFILE_NONE ? (json_int_t)(sample->weight_ns / host_weight) : 0);
}

static void put_samples(struct json_stream *s, const struct profile *p, const uint32_t order[],
			size_t n)
{
	open_table(s, "samples", n);
	JSON_STREAM_ARRAY(s, "stack", n, i, stack_index(profile_sample(p, order[i])->stack));
	JSON_STREAM_ARRAY(s, "time", n, i,
			  milliseconds(export_sample_time_ns(p, profile_sample(p, order[i]))));
	JSON_STREAM_ARRAY(s, "weight", n, i, sample_weight(p, profile_sample(p, order[i])));
	JSON_STREAM_ARRAY(s, "threadCPUDelta", n, i, sample_cpu(p, profile_sample(p, order[i])));
	json_stream_put(s, "weightType",
			json_string(measures[p->measure].is_periodic ? "samples" : "tracing-ms"));
	json_stream_close(s, '}');
}

/* Returns true if `t` is the first main thread of its process. A thread that called exec has a
 * second entry, which is written as an ordinary thread because the viewer shows only one main
 * thread for each process. */
static bool claim_main(struct writer *w, const struct thread *t)
{
	uint32_t n_before = w->mains.n_items;
	return t->pid == t->tid &&
	       intern_add(&w->mains, &(struct process){t->host, t->pid}) == n_before;
}

static void put_thread(struct writer *w, const struct thread *t, const uint32_t order[])
{
	struct json_stream *s = &w->stream;
	json_t *pid = w->profile->hosts->len > 1 ? json_sprintf("%u on %s", t->pid, t->host)
						 : json_sprintf("%u", t->pid);
	g_autofree char *service = service_costs_describe(t);
	g_autofree char *process = w->names_services && *service
					   ? g_strdup_printf("%s in %s", t->process_name, service)
					   : g_strdup(t->process_name);
	json_stream_open(s, NULL, '{');
	json_stream_put(s, "service", json_string_or_null(t->service));
	json_stream_put(s, "container", json_string_or_null(t->container));
	json_stream_members(s, json_pack("{ss ss so sI sb}", "name", t->name, "processName",
					 process, "pid", pid, "tid", (json_int_t)t->tid,
					 "isMainThread", claim_main(w, t)));
	json_stream_members(s, json_pack("{ss si sn si sn s[]}", "processType", "default",
					 "processStartupTime", 0, "processShutdownTime",
					 "registerTime", 0, "unregisterTime", "pausedRanges"));
	put_samples(s, w->profile, order, t->n_samples);
	put_empty_table(s, "markers",
			(const char *[]){"name", "startTime", "endTime", "phase", "category",
					 "data", NULL});
	json_stream_close(s, '}');
}

static void put_threads(struct writer *w)
{
	const struct profile *p = w->profile;
	g_autofree uint32_t *order = export_order_samples(p, THREAD_BY_THREAD);
	json_stream_open(&w->stream, "threads", '[');
	for (size_t at = 0; at < p->samples->len;) {
		const struct thread *t = profile_thread(p, profile_sample(p, order[at])->thread);
		reply_progress(w->stream.reply, "Writing samples", at, p->samples->len);
		put_thread(w, t, order + at);
		at += t->n_samples;
	}
	/* The viewer refuses a profile without a thread. */
	if (!p->samples->len)
		put_thread(w,
			   &(struct thread){.host = "",
					    .name = "[no samples]",
					    .process_name = "",
					    .service = "",
					    .container = ""},
			   order);
	json_stream_close(&w->stream, ']');
}

static void put_stacks(struct writer *w)
{
	struct json_stream *s = &w->stream;
	const struct stack *stacks = profile_stack(w->profile, 0);
	size_t n = w->profile->stacks->len - 1;
	open_table(s, "stackTable", n);
	JSON_STREAM_ARRAY(s, "prefix", n, i, stack_index(stacks[i + 1].parent));
	JSON_STREAM_ARRAY(s, "frame", n, i,
			  json_integer(numbering_of(w->frames, stacks[i + 1].frame)));
	json_stream_close(s, '}');
}

static const struct frame *frame_at(const struct writer *w, size_t number)
{
	return profile_frame(w->profile, w->frames->entries[number]);
}

static void put_frames(struct writer *w)
{
	struct json_stream *s = &w->stream;
	size_t n = w->frames->n_used;
	open_table(s, "frameTable", n);
	JSON_STREAM_ARRAY(s, "func", n, i,
			  json_integer(numbering_of(w->functions, frame_at(w, i)->function)));
	JSON_STREAM_ARRAY(s, "category", n, i,
			  json_integer(code_class_number(
				  profile_function(w->profile, frame_at(w, i)->function))));
	JSON_STREAM_ARRAY(s, "line", n, i, json_line_or_null(frame_at(w, i)->line));
	JSON_STREAM_ARRAY(s, "inlineDepth", n, i, json_integer(frame_at(w, i)->inlined));
	JSON_STREAM_ARRAY(s, "subcategory", n, i, json_integer(0));
	JSON_STREAM_ARRAY(s, "innerWindowID", n, i, json_integer(0));
	JSON_STREAM_ARRAY(s, "address", n, i, json_integer(-1));
	JSON_STREAM_ARRAY(s, "nativeSymbol", n, i, json_null());
	JSON_STREAM_ARRAY(s, "column", n, i, json_null());
	json_stream_close(s, '}');
}

static const struct function *function_at(const struct writer *w, size_t number)
{
	return profile_function(w->profile, w->functions->entries[number]);
}

static json_t *resource_index(struct writer *w, const struct function *f)
{
	return json_integer(
		f->object == PROFILE_NONE ? -1 : (json_int_t)numbering_of(w->objects, f->object));
}

static json_t *source_index(struct writer *w, const struct function *f)
{
	return *f->file ? json_integer(intern_add(&w->files, &f->file)) : json_null();
}

static void put_functions(struct writer *w)
{
	struct json_stream *s = &w->stream;
	size_t n = w->functions->n_used;
	open_table(s, "funcTable", n);
	JSON_STREAM_ARRAY(s, "name", n, i, string_index(w, function_at(w, i)->label));
	JSON_STREAM_ARRAY(s, "resource", n, i, resource_index(w, function_at(w, i)));
	JSON_STREAM_ARRAY(s, "source", n, i, source_index(w, function_at(w, i)));
	JSON_STREAM_ARRAY(s, "lineNumber", n, i, json_line_or_null(function_at(w, i)->first_line));
	JSON_STREAM_ARRAY(s, "columnNumber", n, i, json_null());
	JSON_STREAM_ARRAY(s, "isJS", n, i, json_false());
	JSON_STREAM_ARRAY(s, "relevantForJS", n, i, json_false());
	json_stream_close(s, '}');
}

static void put_origins(struct writer *w)
{
	struct json_stream *s = &w->stream;
	size_t n = w->objects->n_used;
	open_table(s, "resourceTable", n);
	JSON_STREAM_ARRAY(
		s, "name", n, i,
		string_index(w, profile_object(w->profile, w->objects->entries[i])->name));
	JSON_STREAM_ARRAY(s, "type", n, i, json_integer(RESOURCE_LIBRARY));
	JSON_STREAM_ARRAY(s, "lib", n, i, json_null());
	JSON_STREAM_ARRAY(s, "host", n, i, json_null());
	json_stream_close(s, '}');

	n = w->files.n_items;
	open_table(s, "sources", n);
	JSON_STREAM_ARRAY(s, "filename", n, i, string_index(w, text_at(&w->files, i)));
	JSON_STREAM_ARRAY(s, "uuid", n, i, json_null());
	json_stream_close(s, '}');
}

int export_firefox(const struct query *q, const struct profile *p)
{
	auto_free(numbering) frames = numbering_new(p->frames->len);
	auto_free(numbering) functions = numbering_new(p->functions->len);
	auto_free(numbering) objects = numbering_new(p->objects->len);
	struct writer w = {
		.stream.reply = q->reply,
		.profile = p,
		.names_services = service_costs_has_containers(p),
		.frames = frames,
		.functions = functions,
		.objects = objects,
		.files = INTERN_INIT(const char *),
		.strings = INTERN_INIT(const char *),
		.mains = INTERN_INIT(struct process),
	};
	struct json_stream *s = &w.stream;

	json_stream_open(s, NULL, '{');
	put_meta(s, p);
	json_stream_put(s, "libs", json_array());
	put_threads(&w);
	json_stream_open(s, "shared", '{');
	put_stacks(&w);
	put_frames(&w);
	put_functions(&w);
	put_origins(&w);
	put_empty_table(s, "nativeSymbols",
			(const char *[]){"libIndex", "address", "name", "functionSize", NULL});
	JSON_STREAM_ARRAY(s, "stringArray", w.strings.n_items, i,
			  json_string(text_at(&w.strings, i)));
	json_stream_close(s, '}');
	json_stream_close(s, '}');
	reply_bytes(q->reply, "\n", 1);

	intern_clear(&w.files);
	intern_clear(&w.strings);
	intern_clear(&w.mains);
	return 0;
}
