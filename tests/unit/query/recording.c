#include "tests/unit/query/recording.h"

#include <fcntl.h>

#include "base/clock.h"
#include "store/folder/layout.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"
#include "store/symbols/symbols_writer.h"

#define CODE_BYTES 16
#define ADDON "/app/addon.node"

static const struct object_id zlib_id = {{2}}, addon_id = {{2, 1}};

static void start_slot(struct recording *r, uint64_t number)
{
	slot_free(r->slot);
	slot_tables_free(r->tables);
	r->tables = slot_tables_new();
	r->slot = slot_new();
	r->slot->summary = (struct slot_summary){
		.number = number, .duration_ns = NSEC_PER_SEC, .active_ns = NSEC_PER_SEC};
}

struct recording *recording_new(const struct scratch *scratch, const char *name)
{
	struct recording *r = g_new(struct recording, 1);
	*r = (struct recording){
		.root = g_build_filename(scratch->path, name, NULL),
		.target = "web",
		.host = name,
		.period_ns = 10 * NSEC_PER_MSEC,
		.host_weight = 1,
		.pid = 100,
		.tid = 100,
		.thread = "main",
		.program = "/bin/app",
		.build = {{1}},
		.code = g_ptr_array_new_with_free_func(g_free),
	};
	assert_int_equal(history_open(r->root, &r->history), 0);
	start_slot(r, 0);
	return r;
}

void recording_free(struct recording *r)
{
	history_free(r->history);
	slot_free(r->slot);
	slot_tables_free(r->tables);
	g_ptr_array_unref(r->code);
	g_free(r->root);
	g_free(r);
}

struct spelled {
	const char *name, *file;
	uint32_t line, first_line;
};

static struct spelled parse_frame(const char *text)
{
	const char *at = strchr(text, '@'), *colon = strrchr(text, ':');
	if (!at)
		return (struct spelled){g_intern_string(text), "", 0};
	g_autofree char *name = g_strndup(text, at - text);
	g_autofree char *file = g_strndup(at + 1, colon - at - 1);
	const char *plus = strchr(colon, '+');
	uint32_t line = atoi(colon + 1);
	return (struct spelled){g_intern_string(name), g_intern_string(file),
				plus ? line + atoi(plus) : line, plus ? line : line / 10 * 10};
}

static struct slot_frame make_frame(struct recording *r, const char *text)
{
	struct slot_tables *t = r->tables;
	struct spelled s = parse_frame(text);
	if (*text == '!')
		return (struct slot_frame){.kind = FRAME_WAIT,
					   .name = slot_add_string(t, s.name + 1),
					   .file = slot_add_string(t, s.file),
					   .line = s.line};
	if (g_str_equal(text, "?"))
		return (struct slot_frame){0x40, FRAME_NATIVE,
					   .object =
						   slot_add_object(t, &zlib_id, "/lib/libz.so.1")};
	if (g_str_has_suffix(text, "_[k]")) {
		g_autofree char *name = g_strndup(text, strlen(text) - strlen("_[k]"));
		return (struct slot_frame){.kind = FRAME_KERNEL, .name = slot_add_string(t, name)};
	}
	const char *equals = strchr(s.file, '=');
	if (equals) {
		g_autofree char *language = g_strndup(s.file, equals - s.file);
		g_auto(GStrv) parts = g_strsplit(s.name + strspn(s.name, "~^"), "|", 2);
		return (struct slot_frame){.kind = FRAME_LANGUAGE,
					   .flags = *s.name == '~'   ? FRAME_LINE_APPROXIMATE
						    : *s.name == '^' ? FRAME_INLINED
								     : 0,
					   .language = slot_add_string(t, language),
					   .name = slot_add_string(t, parts[0]),
					   .detail = slot_add_string(t, parts[1] ?: ""),
					   .file = slot_add_string(t, equals + 1),
					   .line = s.line,
					   .first_line = s.first_line};
	}
	if (g_str_equal(text, "??"))
		return (struct slot_frame){0, FRAME_NATIVE,
					   .object = slot_add_object(t, &r->build, r->program)};
	bool is_python = g_str_has_suffix(s.file, ".py");
	if (is_python || g_str_has_suffix(s.file, ".js"))
		return (struct slot_frame){.kind = is_python ? FRAME_LANGUAGE : FRAME_JIT,
					   .language = is_python ? slot_add_string(t, "python") : 0,
					   .name = slot_add_string(t, s.name),
					   .file = slot_add_string(t, s.file),
					   .line = s.line,
					   .first_line = s.first_line};
	bool is_in_addon = *text == '&';
	text += is_in_addon;
	r->has_addon |= is_in_addon;
	guint index = r->code->len;
	if (!g_ptr_array_find_with_equal_func(r->code, text, g_str_equal, &index))
		g_ptr_array_add(r->code, g_strdup(text));
	return (struct slot_frame){r->first_address + (index + 1) * CODE_BYTES, FRAME_NATIVE,
				   .object = is_in_addon
						     ? slot_add_object(t, &addon_id, ADDON)
						     : slot_add_object(t, &r->build, r->program)};
}

static void tally(struct recording *r, const char *name, uint64_t amount)
{
	struct slot_values *v = r->slot->values;
	for (size_t i = 0; i < slot_n_values(v); i++) {
		if (g_str_equal(slot_value(v, i)->labels, r->labels) &&
		    g_str_equal(slot_value(v, i)->name, name)) {
			g_array_index(v->values, struct slot_value, i).value += amount;
			return;
		}
	}
	bool is_count = g_str_equal(name, VALUE_SAMPLES) || g_str_equal(name, VALUE_TRUNCATED);
	if (amount)
		slot_values_put(&r->slot->values,
				&(struct slot_value){r->labels, name,
						     is_count ? UNIT_COUNT : UNIT_NS,
						     .value = amount});
}

static void add_tallies(struct recording *r, unsigned n_samples, const char *stack)
{
	unsigned n_cpu = r->wait_ns ? 0 : n_samples;
	tally(r, VALUE_SAMPLES, n_cpu);
	tally(r, VALUE_TRUNCATED, stack_end_is_cut(r->end) ? n_cpu : 0);
	tally(r, g_str_has_suffix(stack, "!runnable") ? VALUE_RUNNABLE : VALUE_BLOCKED,
	      n_samples * r->wait_ns);
	tally(r, VALUE_CPU, r->is_whole ? n_cpu * r->period_ns * 101 / 100 : 0);
}

void recording_add(struct recording *r, unsigned n_samples, const char *stack)
{
	struct slot_thread thread = {r->pid, r->tid, slot_add_string(r->tables, r->thread),
				     slot_add_string(r->tables, "app"),
				     slot_add_string(r->tables, r->labels ?: "")};
	struct slot_sample sample = {.weight_ns = r->wait_ns ?: r->period_ns,
				     .thread = slot_add_thread(r->tables, &thread),
				     .kind = r->wait_ns ? SAMPLE_WAIT : SAMPLE_CPU,
				     .end = r->end};
	g_auto(GStrv) frames = g_strsplit(stack, ";", -1);
	for (char **text = frames; *text; text++) {
		struct slot_frame frame = make_frame(r, *text);
		sample.node =
			slot_add_node(r->tables, sample.node, slot_add_frame(r->tables, &frame));
	}
	for (unsigned i = 0; i < n_samples; i++)
		slot_add_sample(r->slot, &sample);
	r->slot->summary.cpu_ns += r->wait_ns ? 0 : n_samples * r->period_ns;
	struct slot_summary *s = &r->slot->summary;
	*(g_str_has_suffix(stack, "!runnable") ? &s->runnable_ns : &s->blocked_ns) +=
		n_samples * r->wait_ns;
	if (r->wait_ns)
		s->wait_period_ns = r->period_ns;
	if (r->labels)
		add_tallies(r, n_samples, stack);
}

void recording_add_service(struct recording *r, const char *service, uint32_t tid,
			   unsigned n_samples, const char *stack)
{
	g_autofree char *labels = labels_encode(&(struct label){LABEL_SERVICE, service}, 1);
	r->labels = g_intern_string(labels);
	r->pid = r->tid = tid;
	recording_add(r, n_samples, stack);
}

static void write_symbols(struct recording *r, const struct object_id *id, GPtrArray *code,
			  struct symbols_head head)
{
	auto_close int dir_fd = history_open_symbols(r->history, r->target);
	g_autofree char *name = layout_symbols_name(id);
	auto_close int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	g_autofree struct symbols_scope *scopes = g_new0(struct symbols_scope, code->len);
	auto_free(symbols_writer) w = symbols_writer_new(fd);
	for (guint i = 0; i < code->len; i++) {
		struct spelled s = parse_frame(code->pdata[i]);
		uint64_t address = r->first_address + (i + 1) * CODE_BYTES;
		scopes[i] = (struct symbols_scope){NULL, s.name,  s.file,
						   "",   address, .first_line = s.first_line};
		symbols_writer_add(w, &(struct symbols_row){address, &scopes[i], s.file, s.line});
		head.flags |= s.line ? SYMBOLS_HAS_LINES : 0;
	}
	head.n_segments = 1;
	head.segments[0].size = UINT32_MAX;
	assert_int_equal(symbols_writer_finish(w, &head), 0);
}

void recording_deploy(struct recording *r, unsigned address)
{
	r->tid = ++r->pid;
	r->build.bytes[1]++;
	r->first_address = address;
	g_ptr_array_set_size(r->code, 0);
	r->n_saved = 0;
}

void recording_next(struct recording *r)
{
	struct slot_summary *s = &r->slot->summary;
	s->start_wall_ns = (int64_t)((RECORDING_START_S + r->delay_s + s->number) * NSEC_PER_SEC);
	s->period_ns = r->period_ns;
	s->host_weight = r->host_weight;
	struct pack_label label = {r->target, r->host};
	assert_int_equal(history_add_slot(r->history, &label, r->tables, r->slot), 0);

	if (r->n_saved != r->code->len || !s->number) {
		g_autoptr(GPtrArray) none = g_ptr_array_new();
		write_symbols(r, &r->build, r->code,
			      (struct symbols_head){r->program, "", .flags = SYMBOLS_HAS_SYMTAB});
		write_symbols(r, &zlib_id, none,
			      (struct symbols_head){"/lib/libz.so.1", .package = "zlib1g"});
		if (r->has_addon)
			write_symbols(
				r, &addon_id, r->code,
				(struct symbols_head){ADDON, "", .flags = SYMBOLS_HAS_SYMTAB});
		r->n_saved = r->code->len;
	}
	start_slot(r, s->number + 1);
}
