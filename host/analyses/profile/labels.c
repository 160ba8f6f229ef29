#include "host/analyses/profile/labels.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "host/analyses/profile/clones.h"
#include "host/analyses/profile/outline.h"

/* The functions of one name on one target, by recording. */
struct family {
	namesake_list members[2];
};

/* Its `namesake` is first, so that a member of a family converts to this. */
struct labelled_function {
	struct namesake namesake;
	struct family *family;
	unsigned recording;
};

const char *label_module_name(const struct label *label)
{
	return path_last_part(label->module);
}

static struct label *find_or_add(struct labels *labels, struct label wanted)
{
	wanted.name = wanted.bare_name = wanted.short_name =
		intern_text(&labels->texts, wanted.name);
	wanted.module = intern_text(&labels->texts, wanted.module);
	const uintptr_t key[] = {(uintptr_t)wanted.name,
				 (uintptr_t)wanted.module,
				 (uintptr_t)wanted.function,
				 wanted.kind,
				 wanted.inlined,
				 wanted.kernel};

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
	return find_or_add(labels,
			   (struct label){.kind = kind, .name = name, .module = "", .number = -1});
}

/* Without a line, a place is an offset from a symbol, which may be a clone's. */
static void add_place(struct labels *labels, struct label *label, const struct stack_frame *frame)
{
	struct buffer *name = &labels->scratch;

	if (frame->file && labels->key == BY_LINE) {
		label->file = intern_text(&labels->texts, frame->file);
		label->number = frame->line;
		buffer_printf(name, "%s%s%s:%u", label->subject ?: "", label->subject ? " " : "",
			      path_last_part(frame->file), frame->line);
	} else if (frame->function) {
		label->subject = intern_text(&labels->texts, frame->function);
		label->number = (int64_t)frame->function_offset;
		buffer_printf(name, "%s+0x%" PRIx64, frame->function, frame->function_offset);
	} else {
		label->number = (int64_t)frame->address;
		buffer_printf(name, "0x%" PRIx64, frame->address);
	}
}

static bool names_places(const struct labels *labels)
{
	return labels->key == BY_LINE || labels->key == BY_ADDRESS;
}

/* Whether the frame is shown only as its module. A run of such frames becomes one label. */
static bool stands_for_module(const struct labels *labels, const struct stack_frame *frame)
{
	return labels->key == BY_MODULE || (labels->fold_kernel && frame->kernel) ||
	       (!frame->function && !names_places(labels));
}

static struct family *family_of(struct labels *labels, const struct target *target,
				const struct label *label)
{
	const uint32_t key[] = {target->index, label->kernel, interned_index(label->subject)};
	struct family **slot = vector_slot(
		&labels->families, interned_index(intern(&labels->family_keys, key, sizeof(key))));

	if (!*slot)
		*slot = NEW(struct family);
	return *slot;
}

static struct namesake namesake_of(struct labels *labels, const struct stack_frame *frame)
{
	struct namesake namesake = {.module = intern_text(&labels->texts, frame->module ?: ""),
				    .definition = frame->definition};

	if (frame->definition.file) {
		labels->scratch.size = 0;
		namesake_clean_path(&labels->scratch, frame->definition.file);
		namesake.definition.file =
			intern_text(&labels->texts, buffer_text(&labels->scratch));
	}
	return namesake;
}

/* An inlined copy has no address, and code without DWARF no line. */
static void learn_definition(struct definition *known, const struct definition *more)
{
	uint64_t address = known->address ?: more->address;

	if (!known->line && (more->line || more->address || more->external))
		*known = *more;
	known->address = address;
}

static struct labelled_function *function_of(struct labels *labels, const struct target *target,
					     const struct label *label,
					     const struct stack_frame *frame)
{
	struct family *family = family_of(labels, target, label);
	namesake_list *members = &family->members[labels->recording];
	struct namesake wanted = namesake_of(labels, frame);

	/* A clone's own symbol says nothing of its function's. */
	if (frame->function[interned_size(label->subject)]) {
		wanted.definition.address = 0;
		wanted.definition.external &= wanted.definition.line != 0;
	}
	vector_for_each(member, members) {
		if ((*member)->module == wanted.module &&
		    definitions_may_be_same(&(*member)->definition, &wanted.definition)) {
			learn_definition(&(*member)->definition, &wanted.definition);
			return (struct labelled_function *)*member;
		}
	}
	struct labelled_function *function = NEW(struct labelled_function);

	*function = (struct labelled_function){wanted, family, labels->recording};
	vector_push(members, &function->namesake);
	return function;
}

static const struct label *label_frame(struct labels *labels, const struct target *target,
				       const struct stack_frame *frame)
{
	struct label label = {.module = frame->module ? frame->module : "",
			      .number = -1,
			      .kernel = frame->kernel};
	const char *module = *label.module ? path_last_part(label.module) : "unknown";
	struct buffer *name = &labels->scratch;

	if (frame->function && !stands_for_module(labels, frame)) {
		label.subject = intern(&labels->texts, frame->function, clone_origin_length(frame));
		label.function = function_of(labels, target, &label, frame);
	}
	name->size = 0;
	if (labels->key == BY_MODULE)
		buffer_add_text(name, *label.module ? module : "[unknown]");
	else if (stands_for_module(labels, frame))
		buffer_printf(name, *module == '[' ? "%s" : "[%s]", module);
	else if (names_places(labels))
		add_place(labels, &label, frame);
	else
		buffer_add_text(name, label.subject);
	label.name = buffer_text(name);
	if (labels->comparable && !label.function)
		label.module = "";
	label.plain = find_or_add(labels, label);
	label.inlined = frame->inlined && !stands_for_module(labels, frame);
	return label.inlined ? find_or_add(labels, label) : label.plain;
}

const struct label *labels_of_frame(struct labels *labels, const struct target *target,
				    const struct stack_frame *frame)
{
	const struct label **slot = vector_slot(&labels->by_frame, frame->id);

	if (!*slot)
		*slot = label_frame(labels, target, frame);
	return *slot;
}

/* A group without its name. */
static struct label group_of(struct labels *labels, const struct weighted_stack *weighted)
{
	struct label group = {.kind = LABEL_GROUP, .module = "", .number = -1};
	const char *comm = weighted->comm;

	if (labels->key == BY_CPU) {
		group.number = weighted->cpu;
		return group;
	}
	if (labels->key == BY_PROCESS && weighted->pid > 0 && weighted->pid != weighted->tid)
		comm = target_comm(weighted->measure->target, weighted->pid);
	if (labels->key >= BY_THREAD && !labels->comparable)
		group.number = labels->key == BY_PROCESS ? weighted->pid : weighted->tid;
	group.subject = intern_text(&labels->texts, comm ?: "<...>");
	return group;
}

static const struct label *label_group(struct labels *labels, const struct weighted_stack *weighted)
{
	struct label group = group_of(labels, weighted);
	uint64_t key = (uint64_t)(group.subject ? interned_index(group.subject) : 0) << 32 |
		       (uint32_t)group.number;
	const struct label *label = map_get(&labels->groups, key);
	struct buffer *name = &labels->scratch;

	if (label)
		return label;
	name->size = 0;
	if (!group.subject)
		buffer_printf(name, group.number < 0 ? "unknown CPU" : "CPU %d", (int)group.number);
	else
		buffer_printf(name, group.number < 0 ? "%s" : "%s-%d", group.subject,
			      (int)group.number);
	group.name = buffer_text(name);
	label = find_or_add(labels, group);
	map_put(&labels->groups, key, (void *)label);
	return label;
}

/* Whether the frame only goes on with its caller's. */
static bool continues(const struct labels *labels, const struct label *caller,
		      const struct label *label, const struct stack_frame *frame)
{
	return caller->plain == label->plain &&
	       (stands_for_module(labels, frame) || clone_is_split_off(frame));
}

struct label_path labels_path(struct labels *labels, const struct weighted_stack *weighted)
{
	vector_reserve(&labels->path, weighted->stack.count + 3);
	const struct label **path = labels->path.items;
	size_t count = 0;

	path[count++] = label_group(labels, weighted);
	if (weighted_lacks_root(weighted))
		path[count++] = labels_get(labels, LABEL_INCOMPLETE, "[incomplete]");
	for (size_t i = weighted->stack.count; i-- > 0;) {
		const struct stack_frame *frame = weighted->stack.frames[i];

		/* All of an inline chain is at one address. */
		if (frame->inlined && labels->key == BY_ADDRESS)
			continue;
		const struct label *label =
			labels_of_frame(labels, weighted->measure->target, frame);

		if (!continues(labels, path[count - 1], label, frame))
			path[count++] = label;
	}
	if (weighted->state)
		path[count++] = labels_get(labels, LABEL_STATE, weighted->state);
	else if (!weighted->stack.count)
		path[count++] = labels_get(labels, LABEL_STATE, "[no stack]");
	return (struct label_path){path, count};
}

/* The family as it is shown: a matched pair counts once, as its newer half. */
static void list_shown(namesake_list *shown, const struct family *family)
{
	shown->count = 0;
	vector_for_each(member, &family->members[1])
		vector_push(shown, *member);
	vector_for_each(member, &family->members[0]) {
		if (!(*member)->partner)
			vector_push(shown, *member);
	}
}

static size_t count_in_module(const namesake_list *namesakes, const char *module)
{
	size_t count = 0;

	vector_for_each(namesake, namesakes)
		count += (*namesake)->module == module;
	return count;
}

void labels_tell_apart(struct labels *labels)
{
	struct buffer *name = &labels->scratch;
	namesake_list shown = {0};

	vector_for_each(each, &labels->all) {
		struct label *label = *each;

		if (!label->function)
			continue;
		list_shown(&shown, label->function->family);
		if (count_in_module(&shown, label->function->namesake.module) < 2)
			continue;
		name->size = 0;
		buffer_printf(name, "%s (", label->bare_name);
		namesake_add_qualifier(name, &label->function->namesake, &shown);
		buffer_add_char(name, ')');
		label->name = label->short_name = intern_text(&labels->texts, buffer_text(name));
	}
	vector_free(&shown);
}

/* A line matches by its function, and a function without its suffix. */
static bool name_matches(const char *name, const char *pattern)
{
	size_t length = strlen(pattern);

	if (strncmp(name, pattern, length) == 0 &&
	    (strchr("( +", name[length]) || strcmp(name + length, "<>") == 0))
		return true;
	return strpbrk(pattern, "*?") && fnmatch(pattern, name, 0) == 0;
}

bool label_matches(const struct label *label, const char *pattern)
{
	AUTO(buffer_free) struct buffer outline = {0};

	if (label->kind == LABEL_GROUP)
		return false;
	if (name_matches(label->name, pattern) || name_matches(label->short_name, pattern))
		return true;
	if (!label->function)
		return false;
	outline_add(&outline, label->subject, OUTLINE_BARE);
	return name_matches(buffer_text(&outline), pattern);
}

const struct definition *label_definition(const struct label *label)
{
	return &label->function->namesake.definition;
}

bool label_has_namesake_elsewhere(const struct label *label)
{
	const struct labelled_function *function = label->function;
	const namesake_list *members =
		function ? &function->family->members[function->recording] : NULL;

	return members && count_in_module(members, function->namesake.module) < members->count;
}

static const struct label *match_of(struct labels *labels, const struct label *label)
{
	const struct labelled_function *function = label->function;

	if (!function || function->recording || !function->namesake.partner)
		return label;
	struct label match = {.name = label->bare_name,
			      .module = function->namesake.partner->module,
			      .function = (struct labelled_function *)function->namesake.partner,
			      .subject = label->subject,
			      .file = label->file,
			      .number = label->number,
			      .kernel = label->kernel};

	match.plain = find_or_add(labels, match);
	match.inlined = label->inlined;
	return find_or_add(labels, match);
}

const struct label **labels_match_recordings(struct labels *labels)
{
	size_t count = labels->all.count;
	const struct label **matches = allocate(count + 1, sizeof(void *));

	vector_for_each(family, &labels->families)
		namesakes_pair(&(*family)->members[0], &(*family)->members[1]);
	for (size_t i = 0; i < count; i++)
		matches[i] = match_of(labels, labels->all.items[i]);
	labels_tell_apart(labels);
	return matches;
}

void labels_forget_recording(struct labels *labels)
{
	labels->recording = 1;
	labels->by_frame.count = 0;
}

static void free_family(struct family *family)
{
	for (size_t i = 0; i < ARRAY_SIZE(family->members); i++) {
		vector_for_each(member, &family->members[i])
			free(*member);
		vector_free(&family->members[i]);
	}
	free(family);
}

void labels_free(struct labels *labels)
{
	vector_for_each(family, &labels->families)
		free_family(*family);
	vector_free(&labels->families);
	interner_free(&labels->family_keys);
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
