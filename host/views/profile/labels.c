#include "host/views/profile/labels.h"

#include <inttypes.h>

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

const char *label_module_name(const struct label *label)
{
	return file_name(label->module);
}

static struct label *find_or_add(struct labels *labels, struct label wanted)
{
	wanted.name = intern_text(&labels->texts, wanted.name);
	wanted.module = intern_text(&labels->texts, wanted.module);
	const uint32_t key[] = {interned_index(wanted.name), interned_index(wanted.module),
				wanted.kind, wanted.inlined, wanted.kernel};

	wanted.index = interned_index(intern(&labels->keys, key, sizeof(key)));
	struct label **slot = vector_slot(&labels->all, wanted.index);

	if (!*slot) {
		*slot = duplicate(&wanted, sizeof(wanted));
		(*slot)->plain = wanted.plain ? wanted.plain : *slot;
	}
	return *slot;
}

const struct label *labels_get(struct labels *labels, enum label_kind kind, const char *name)
{
	return find_or_add(labels, (struct label){.kind = kind, .name = name, .module = ""});
}

static void add_line(struct buffer *name, const struct stack_frame *frame)
{
	if (frame->function)
		buffer_add_text(name, frame->function);
	if (frame->file)
		buffer_printf(name, "%s%s:%u", frame->function ? " " : "", file_name(frame->file),
			      frame->line);
	else if (frame->function)
		buffer_printf(name, "+0x%" PRIx64, frame->function_offset);
	else
		buffer_printf(name, "0x%" PRIx64, frame->address);
}

/* A run of such frames in one module is one label. */
static bool stands_for_module(const struct labels *labels, const struct stack_frame *frame)
{
	return labels->key == BY_MODULE || (labels->fold_kernel && frame->kernel) ||
	       (!frame->function && labels->key != BY_LINE);
}

static const struct label *label_frame(struct labels *labels, const struct stack_frame *frame)
{
	struct label label = {.module = frame->module ? frame->module : "",
			      .kernel = frame->kernel};
	const char *module = *label.module ? file_name(label.module) : "unknown";
	struct buffer *name = &labels->scratch;

	name->size = 0;
	if (labels->key == BY_MODULE)
		buffer_add_text(name, *label.module ? module : "[unknown]");
	else if (stands_for_module(labels, frame))
		buffer_printf(name, *module == '[' ? "%s" : "[%s]", module);
	else if (labels->key == BY_LINE)
		add_line(name, frame);
	else
		buffer_add_text(name, frame->function);
	label.name = buffer_text(name);
	if (labels->comparable)
		label.module = "";
	label.plain = find_or_add(labels, label);
	label.inlined = frame->inlined && !stands_for_module(labels, frame);
	return label.inlined ? find_or_add(labels, label) : label.plain;
}

static const struct label *label_group(struct labels *labels, const struct weighted_stack *weighted)
{
	bool numbered = labels->key == BY_THREAD && !labels->comparable;
	const char *comm = weighted->comm ? weighted->comm : "<...>";
	uint32_t number = numbered ? (uint32_t)weighted->tid : 0;
	uint64_t key = (uint64_t)interned_index(intern_text(&labels->texts, comm)) << 32 | number;

	if (labels->key == BY_CPU)
		key = (uint32_t)weighted->cpu;
	const struct label *label = map_get(&labels->groups, key);
	struct buffer *name = &labels->scratch;

	if (label)
		return label;
	name->size = 0;
	if (labels->key == BY_CPU)
		buffer_printf(name, weighted->cpu < 0 ? "unknown CPU" : "CPU %d", weighted->cpu);
	else
		buffer_printf(name, numbered ? "%s-%d" : "%s", comm, weighted->tid);
	label = labels_get(labels, LABEL_GROUP, buffer_text(name));
	map_put(&labels->groups, key, (void *)label);
	return label;
}

struct label_path labels_path(struct labels *labels, const struct weighted_stack *weighted)
{
	vector_reserve(&labels->path, weighted->stack.count + 3);
	const struct label **path = labels->path.items;
	size_t count = 0;

	path[count++] = label_group(labels, weighted);
	if (weighted_is_incomplete(weighted))
		path[count++] = labels_get(labels, LABEL_INCOMPLETE, "[incomplete]");
	for (size_t i = weighted->stack.count; i-- > 0;) {
		const struct stack_frame *frame = weighted->stack.frames[i];
		const struct label **slot = vector_slot(&labels->by_frame, frame->id);

		if (!*slot)
			*slot = label_frame(labels, frame);
		if (path[count - 1] != *slot || !stands_for_module(labels, frame))
			path[count++] = *slot;
	}
	if (weighted->state)
		path[count++] = labels_get(labels, LABEL_STATE, weighted->state);
	else if (!weighted->stack.count)
		path[count++] = labels_get(labels, LABEL_STATE, "[no stack]");
	return (struct label_path){path, count};
}

void labels_forget_recording(struct labels *labels)
{
	labels->by_frame.count = 0;
}

void labels_free(struct labels *labels)
{
	vector_for_each(label, &labels->all)
		free(*label);
	vector_free(&labels->all);
	vector_free(&labels->by_frame);
	vector_free(&labels->path);
	interner_free(&labels->texts);
	interner_free(&labels->keys);
	map_free(&labels->groups, NULL);
	buffer_free(&labels->scratch);
}
