#include "query/model/language_frames.h"

static const struct runtime_activity waiting_for_work = {"[waiting for work]", "for work",
							 .is_by_choice = true, .is_idle = true};

static bool is_own_file(const struct language *l, const struct profile *p, uint32_t object)
{
	const char *name = profile_object(p, object)->name;
	return language_matches(l->own_files, name) && !language_matches(l->not_own_files, name);
}

static void claim(struct function *f, const struct language *l, enum ownership ownership)
{
	f->runtime = l;
	f->ownership = ownership;
	for (size_t i = 0; ownership == OWNED && i < l->n_activities && !f->activity; i++)
		if (language_matches(l->activities[i].symbols, f->name))
			f->activity = &l->activities[i];
}

void language_frames_classify(const struct profile *p, struct function *f)
{
	if (f->language && g_str_equal(f->file, LANGUAGE_STUB_FILE))
		claim(f, f->language, OWNED);
	for (const struct language *const *at = languages; *at && f->object != PROFILE_NONE; at++) {
		const struct language *l = *at;
		if (!l->is_on_native_stack)
			continue;
		if (l->own_symbols ? language_matches(l->own_symbols, f->name)
				   : is_own_file(l, p, f->object))
			return claim(f, l, OWNED);
		if (l->own_symbols && (f->unnamed || language_matches(l->shared_symbols, f->name)))
			f->ownership = OWNED_AS_CALLER;
		if (l->own_symbols && is_own_file(l, p, f->object))
			f->runtime = l;
	}
}

uint16_t language_thread_role(const char *name)
{
	for (size_t l = 0; languages[l]; l++)
		for (size_t i = 0; i < languages[l]->n_activities; i++)
			if (language_matches(languages[l]->activities[i].threads, name))
				return 1 + i * MAX_LANGUAGES + l;
	return 0;
}

static bool has_caller(const struct profile *p, const uint32_t frames[], size_t n,
		       const char *const *callers)
{
	for (size_t i = 0; i < n; i++)
		if (language_matches(callers, profile_frame_function(p, frames[i])->name))
			return true;
	return false;
}

/* `frames` are those inside the innermost frame of the program's own code. The innermost activity
 * counts: a compiler that is stopped at a safepoint is not compiling. */
static void find_activity(struct language_part *part, const struct profile *p,
			  const uint32_t frames[], size_t n)
{
	for (size_t i = 0; i < n && !part->activity; i++) {
		const struct function *f = profile_frame_function(p, frames[i]);
		const struct runtime_activity *a = f->runtime == part->within ? f->activity : NULL;
		if (a && (!a->callers || has_caller(p, frames + i, n - i, a->callers))) {
			part->activity = a;
			part->n_busy = i + 1;
		}
	}
}

/* Judges a stack that has none of the program's code. Its thread's name counts only where no
 * symbol tells. */
static void find_thread_activity(struct language_part *part, const struct profile *p,
				 const uint32_t frames[], size_t n, struct language_thread thread)
{
	if (!part->activity && thread.role &&
	    languages[(thread.role - 1) % MAX_LANGUAGES] == part->within) {
		part->activity = &part->within->activities[(thread.role - 1) / MAX_LANGUAGES];
		for (size_t i = 0; i < n; i++)
			if (profile_frame_function(p, frames[i])->runtime == part->within)
				part->n_busy = i + 1;
	}
	if (part->activity && part->activity->threads && thread.is_asleep)
		part->activity = &waiting_for_work;
}

/* Returns the number of frames that the runtime's event loop has called, or `n` if it has none. */
static size_t count_inside_loop(const struct language *l, const struct profile *p,
				const uint32_t frames[], size_t n)
{
	for (size_t i = 0; l->event_loop && i < n; i++)
		if (g_str_equal(profile_frame_function(p, frames[i])->name, l->event_loop) &&
		    has_caller(p, frames + i, n - i, l->loop_callers))
			return i;
	return n;
}

struct language_part language_part_find(const struct profile *p, const uint32_t frames[], size_t n,
					struct language_thread thread, enum stack_end end)
{
	struct language_part part = {.interpreter = PROFILE_NONE, .machine = PROFILE_NONE};
	bool has_program = false;
	size_t n_inner = n; /* The frames inside the innermost one that is not native code. */
	for (size_t i = 0; i < n; i++) {
		const struct function *f = profile_frame_function(p, frames[i]);
		if (f->kind == FUNCTION_JIT || (f->language && !f->runtime))
			n_inner = MIN(n_inner, i);
		if (f->language && !f->language->is_on_native_stack) {
			if (f->runtime)
				continue;
			part.beside = f->language;
			part.is_whole = !f->unnamed;
			/* The caller of the innermost language frame identifies the interpreter,
			 * whatever its file is named. */
			if (part.interpreter == PROFILE_NONE && i + 1 < n)
				part.interpreter = profile_frame(p, frames[i + 1])->object;
		} else if (f->language && !f->runtime) {
			part.within = f->language;
			has_program = true;
		} else if (f->runtime && (!has_program || f->runtime == part.within)) {
			part.within = f->runtime;
			/* Here it is the outermost symbol that is the runtime's. */
			if (f->ownership == OWNED && f->object != PROFILE_NONE)
				part.machine = profile_frame(p, frames[i])->object;
		}
	}
	if (!part.within)
		return part;

	/* A cut may have taken the program's frames away. */
	thread.is_asleep &= !stack_end_is_cut(end);
	find_activity(&part, p, frames, n_inner);
	if (n_inner == n)
		find_thread_activity(&part, p, frames, n, thread);
	if (part.activity && !part.activity->label)
		part.activity = NULL;
	/* With nothing to stand for them, the runtime's frames are all there is to show. Those that
	 * start the event loop are still hidden, so that the loop is one branch of the tree. */
	if (!has_program && n_inner < n)
		part.n_kept = n;
	else if (!has_program && !part.activity)
		part.n_kept = count_inside_loop(part.within, p, frames, n);
	return part;
}

bool language_hides(const struct language *language, const struct profile *p, uint32_t frame)
{
	const struct function *f = profile_frame_function(p, frame);
	uint32_t object = profile_frame(p, frame)->object;
	if (language->is_on_native_stack)
		return f->runtime == language && f->ownership == OWNED;
	return object != PROFILE_NONE && is_own_file(language, p, object);
}

/* An addon may have a namespace or a class with the same name as the runtime's. */
static bool is_elsewhere(const struct language_part *part, const struct profile *p, uint32_t object)
{
	return object != PROFILE_NONE && object != part->machine &&
	       !is_own_file(part->within, p, object);
}

void language_part_hide(const struct language_part *part, const struct profile *p,
			const uint32_t frames[], size_t n, bool hidden[])
{
	/* The object of the caller if that is shown, as a library inside the runtime's file is. */
	uint32_t library = PROFILE_NONE;
	for (size_t i = n; i-- > 0;) {
		const struct function *f = profile_frame_function(p, frames[i]);
		uint32_t object = profile_frame(p, frames[i])->object;
		/* Matching file names as well covers a program that only starts the interpreter,
		 * and stacks that were cut early. */
		hidden[i] =
			part->beside && object != PROFILE_NONE &&
			(object == part->interpreter || language_hides(part->beside, p, frames[i]));
		hidden[i] |= part->beside && f->runtime == part->beside;
		if (part->activity && i < part->n_busy)
			hidden[i] = f->kind != FUNCTION_KERNEL;
		else if (part->within && i >= part->n_kept && f->ownership == OWNED_AS_CALLER)
			hidden[i] |= object != library &&
				     (object == part->machine || f->runtime == part->within);
		else if (part->within && i >= part->n_kept)
			hidden[i] |= language_hides(part->within, p, frames[i]) &&
				     !is_elsewhere(part, p, object);
		library = hidden[i] ? PROFILE_NONE : object;
	}
}

enum stack_end language_part_end(const struct language_part *part, const struct filter *filter,
				 enum stack_end end)
{
	if (!part->is_whole || end == STACK_CUT_MEMORY || filter->frames == SHOW_NATIVE)
		return end;
	/* In some interpreters one call takes several native frames, so recursion soon reaches the
	 * depth limit for native frames. */
	return filter->only == part->beside || (end == STACK_CUT_DEPTH && !part->within)
		       ? STACK_WHOLE
		       : end;
}
