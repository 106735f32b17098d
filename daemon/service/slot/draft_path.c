/* A stack is added from the root to the leaf, and each step leads from a node to one of its
 * children. Looking up the strings, the frame and the node for every step would be most of what a
 * sample costs the daemon. But stacks share most of their steps, so the steps are cached.
 *
 * The cache is direct-mapped and shared by all drafts. Its key is the draft's id, the parent node
 * and two words that identify the frame. Since the draft's id is in the key, the cache is never
 * cleared. Frames without a stable identity bypass it, such as those in JIT code or in kernel
 * modules. */
#include "service/slot/draft_path.h"

#include "runtime/common/code_catalog.h"

/* The state while one stack is added. `node` is the node reached so far. */
struct path {
	struct slot_tables *tables;
	struct draft_step *steps;
	uint32_t draft, node;
	const struct object *object; /* The object of the last native frame looked up. */
	uint32_t object_index;
};

static inline struct draft_step *step_for(const struct path *p, uint64_t code, uint64_t place)
{
	uint64_t hash = (code ^ place ^ (uint64_t)(p->node + (p->draft << 16)) << 32) *
			UINT64_C(0x9e3779b97f4a7c15);
	return &p->steps[(hash >> 48) % DRAFT_STEPS];
}

/* Takes the step from the cache, and returns false if it is not there. `code` and `place` together
 * identify the frame: they are an object's id and an offset, the number of a runtime's function and
 * a line with its flags, or 0 and a kernel address. */
static inline bool retrace(struct path *p, uint64_t code, uint64_t place)
{
	const struct draft_step *s = step_for(p, code, place);
	if (s->code != code || s->place != place || s->draft != p->draft || s->parent != p->node)
		return false;
	p->node = s->child;
	return true;
}

static void descend(struct path *p, struct slot_frame frame)
{
	p->node = slot_add_node(p->tables, p->node, slot_add_frame(p->tables, &frame));
}

static void descend_and_remember(struct path *p, uint64_t code, uint64_t place,
				 struct slot_frame frame)
{
	struct draft_step *s = step_for(p, code, place);
	*s = (struct draft_step){code, place, p->draft, p->node};
	descend(p, frame);
	s->child = p->node;
}

static struct slot_frame unnamed_frame(struct slot_tables *t, const struct mapping *m)
{
	const char *slash = m && m->file ? strrchr(m->file->path, '/') : NULL;
	g_autofree char *label = !m                  ? g_strdup("[unknown]")
				 : mapping_is_jit(m) ? g_strdup("[jit]")
				 : slash             ? g_strdup_printf("[%s]", slash + 1)
						     : g_strdup(m->file->path);
	return (struct slot_frame){.kind = FRAME_UNNAMED, .name = slot_add_string(t, label)};
}

static struct slot_frame user_frame(struct path *p, const struct user_frame *frame)
{
	const struct mapping *m = frame->mapping;
	const struct object *object = m ? mapping_object(m) : NULL;
	if (object) {
		if (object != p->object)
			p->object_index = slot_add_object(p->tables, &object->id,
							  object->link ?: m->file->path);
		p->object = object;
		return (struct slot_frame){.kind = FRAME_NATIVE,
					   .object = p->object_index,
					   .offset = frame->address - m->start + m->offset};
	}
	const struct runtime_function *f = frame->function;
	if (!f)
		return unnamed_frame(p->tables, m);
	return (struct slot_frame){
		.kind = f->language ? FRAME_LANGUAGE : FRAME_JIT,
		.language = f->language ? slot_add_string(p->tables, f->language->name) : 0,
		.name = slot_add_string(p->tables, f->name),
		.file = slot_add_string(p->tables, f->file ?: ""),
		.detail = f->detail ? slot_add_string(p->tables, f->detail) : 0,
		.flags = frame->flags,
		.line = frame->line,
		.first_line = f->first_line};
}

static void add_user_frame(struct path *p, const struct user_frame *frame)
{
	const struct mapping *m = frame->mapping;
	const struct object *object = m ? mapping_object(m) : NULL;
	uint64_t code, place;
	if (object) {
		memcpy(&code, object->id.bytes, sizeof(code));
		place = frame->address - m->start + m->offset;
	} else if (!m && frame->function && frame->address) {
		code = frame->address;
		place = (uint64_t)frame->flags << 32 | frame->line;
	} else {
		descend(p, user_frame(p, frame));
		return;
	}
	if (!retrace(p, code, place))
		descend_and_remember(p, code, place, user_frame(p, frame));
}

static void add_kernel_frame(struct path *p, struct kernel_names *names, uint64_t address)
{
	if (retrace(p, 0, address))
		return;
	const struct kernel_name *k = kernel_names_find(names, address);
	struct slot_frame frame = {
		.kind = FRAME_KERNEL,
		.name = slot_add_string(p->tables, k->name ? k->name : "[unknown]"),
		.file = *k->module ? slot_add_string(p->tables, k->module) : 0,
	};
	if (k->lasts)
		descend_and_remember(p, 0, address, frame);
	else
		descend(p, frame);
}

uint32_t draft_path_add(struct draft *d, const struct draft_sample *sample, uint32_t n_user,
			uint32_t n_kernel)
{
	struct path path = {.tables = d->tables, .steps = d->budget->steps, .draft = d->id};
	while (n_user-- > 0)
		add_user_frame(&path, &sample->user->frames[n_user]);
	while (n_kernel-- > 0)
		add_kernel_frame(&path, sample->kernel_names, sample->kernel_frames[n_kernel]);
	return path.node;
}
