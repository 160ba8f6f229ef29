#include "host/analyses/syscalls/descriptors.h"

#include <limits.h>
#include <linux/sched.h>

#include "host/base/buffer.h"

#define NAMES_DESCRIPTOR (KIND_BIT(FD) | KIND_BIT(DIRFD))

struct descriptor {
	struct block *path;
	bool ends_at_exec; /* or may */
};

struct descriptor_table {
	unsigned references;
	struct map by_number;
};

static void free_descriptor(void *context)
{
	struct descriptor *descriptor = context;

	if (descriptor)
		block_drop(descriptor->path);
	free(descriptor);
}

static struct descriptor_table *table_at(struct descriptor_table **table)
{
	if (!*table) {
		*table = NEW(struct descriptor_table);
		(*table)->references = 1;
	}
	return *table;
}

static struct descriptor *find(const struct descriptors *descriptors, int64_t fd)
{
	const struct descriptor_table *table =
		fd == CWD_DESCRIPTOR ? descriptors->directory : descriptors->files;

	return table ? map_get(&table->by_number, (uint32_t)fd) : NULL;
}

static struct block *path_of(const struct descriptors *descriptors, int64_t fd)
{
	const struct descriptor *descriptor = find(descriptors, fd);

	return descriptor ? descriptor->path : NULL;
}

static void put(struct descriptor_table *table, uint32_t fd, struct block *path, bool ends_at_exec)
{
	struct descriptor *descriptor = path ? NEW(struct descriptor) : NULL;

	if (descriptor)
		*descriptor = (struct descriptor){block_hold(path), ends_at_exec};
	free_descriptor(descriptor ? map_put(&table->by_number, fd, descriptor)
				   : map_remove(&table->by_number, fd));
}

/* A NULL path is not known. */
static void set(struct descriptors *descriptors, int64_t fd, struct block *path, bool ends_at_exec)
{
	put(table_at(fd == CWD_DESCRIPTOR ? &descriptors->directory : &descriptors->files),
	    (uint32_t)fd, path, ends_at_exec);
}

static struct descriptor_table *share_or_copy(struct descriptor_table **table, bool shares)
{
	struct descriptor_table *copy = NULL;

	if (shares) {
		table_at(table)->references++;
		return *table;
	}
	map_for_each(slot, &table_at(table)->by_number) {
		const struct descriptor *descriptor = slot->value;

		put(table_at(&copy), (uint32_t)slot->key, descriptor->path,
		    descriptor->ends_at_exec);
	}
	return copy;
}

struct descriptors descriptors_inherit(struct descriptors *parent, uint64_t clone_flags)
{
	return (struct descriptors){share_or_copy(&parent->files, clone_flags & CLONE_FILES),
				    share_or_copy(&parent->directory, clone_flags & CLONE_FS)};
}

static void release_table(struct descriptor_table *table)
{
	if (table && !--table->references) {
		map_free(&table->by_number, free_descriptor);
		free(table);
	}
}

void descriptors_release(struct descriptors *descriptors)
{
	release_table(TAKE(descriptors->files));
	release_table(TAKE(descriptors->directory));
}

void descriptors_forget(struct descriptors *descriptors)
{
	map_free(&table_at(&descriptors->files)->by_number, free_descriptor);
	map_free(&table_at(&descriptors->directory)->by_number, free_descriptor);
}

void descriptors_add_existing(struct descriptors *descriptors, int fd, const char *path)
{
	struct block *text = text_block(path, strlen(path));

	set(descriptors, fd, text, fd > STDERR_FILENO);
	block_drop(text);
}

static void unshare_tables(struct descriptors *descriptors, uint64_t clone_flags)
{
	struct descriptors own = descriptors_inherit(descriptors, ~clone_flags);

	descriptors_release(descriptors);
	*descriptors = own;
}

void descriptors_enter(struct descriptors *descriptors, struct call *call)
{
	const struct signature *signature = call->signature;

	if (!signature || !(signature->kinds & NAMES_DESCRIPTOR))
		return;
	for (unsigned i = 0; i < signature->count; i++) {
		enum argument_kind kind = signature->parameters[i].kind;
		int64_t fd = (int64_t)call->arguments[i].value;

		if (kind == ARGUMENT_DIRFD || (kind == ARGUMENT_FD && fd >= 0))
			call->arguments[i].text = block_hold(path_of(descriptors, fd));
	}
	/* Another thread may be given the number before this call returns. */
	if (signature->effect == EFFECT_CLOSE && (int64_t)call->arguments[0].value >= 0)
		set(descriptors, (int64_t)call->arguments[0].value, NULL, false);
}

void descriptors_name_listed(const struct descriptors *descriptors, struct call *call)
{
	for (struct listed_descriptor *listed = call->listed;
	     listed < call->listed + call->listed_count; listed++) {
		if (listed->fd >= 0 && !listed->path)
			listed->path = block_hold(path_of(descriptors, listed->fd));
	}
}

/* ".." stays, since the folder before it may be a link. */
static void add_components(struct buffer *out, const char *path)
{
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");

		if (length > 1 || *path != '.') {
			buffer_add_char(out, '/');
			buffer_add(out, path, length);
		}
		path += length;
	}
}

/* Of the call's path argument, or without one of its descriptor. Held, or NULL if not known. */
static struct block *absolute_path(const struct descriptors *descriptors, const struct call *call)
{
	const struct call_argument *path = call_argument_of(call, KIND_BIT(PATH));
	const struct call_argument *folder = call_argument_of(call, NAMES_DESCRIPTOR);
	struct block *base = folder ? folder->text : path_of(descriptors, CWD_DESCRIPTOR);
	AUTO(buffer_free) struct buffer whole = {0};

	if (!path)
		return block_hold(base);
	if (!path->text || (path->text->data[0] != '/' && !base))
		return NULL;
	if (path->text->data[0] != '/')
		add_components(&whole, (const char *)base->data);
	add_components(&whole, (const char *)path->text->data);
	if (!whole.size)
		buffer_add_char(&whole, '/');
	return whole.size < PATH_MAX ? text_block(whole.data, whole.size) : NULL;
}

/* O_CLOEXEC has one value in all of these. A call with flags of its own may have set it. */
static bool may_end_at_exec(const struct call *call)
{
	const struct call_argument *flags =
		call_argument_of(call, KIND_BIT(OPEN) | KIND_BIT(FD_FLAGS) | KIND_BIT(SOCKET) |
					       KIND_BIT(SOCKET_FLAGS));

	if (flags)
		return call_has_flag(call, flags->value, "open", "O_CLOEXEC");
	return call->signature->kinds & (KIND_BIT(HEX) | KIND_BIT(FLAGS) | KIND_BIT(SIZE));
}

/* Such as "socket", or "socket:127.0.0.1:80" once its peer is known. Held. */
static struct block *label_of(const struct call *call, const char *label)
{
	const struct call_argument *peer =
		call_argument_of(call, KIND_BIT(ADDRESS) | KIND_BIT(PEER));
	AUTO(buffer_free) struct buffer text = {0};

	buffer_add_text(&text, label);
	if (peer && peer->text && peer->text->size && !peer->is_cut) {
		buffer_add_char(&text, ':');
		buffer_add(&text, peer->text->data, peer->text->size);
	}
	return text_block(text.data, text.size);
}

static struct block *path_of_result(const struct descriptors *descriptors, const struct call *call)
{
	const struct signature *signature = call->signature;
	const struct call_argument *flags = call_argument_of(call, KIND_BIT(OPEN));

	if (signature->label)
		return label_of(call, signature->label);
	if (signature->effect == EFFECT_DUP)
		return block_hold(call->arguments[0].text);
	if (signature->effect != EFFECT_OPEN ||
	    (flags && call_has_flag(call, flags->value, "open", "O_TMPFILE")))
		return NULL;
	return absolute_path(descriptors, call);
}

static void set_exec_flag(struct descriptors *descriptors, uint64_t fd, bool ends_at_exec)
{
	struct descriptor *descriptor = find(descriptors, (int64_t)fd);

	if (descriptor)
		descriptor->ends_at_exec = ends_at_exec;
}

/* fcntl and ioctl. */
static void apply_command(struct descriptors *descriptors, struct call *call)
{
	const char *command =
		constant_name(call->signature->parameters[1].group, call->arguments[1].value) ?: "";
	uint64_t fd = call->arguments[0].value;

	if (starts_with(command, "F_DUPFD") && strcmp(command, "F_DUPFD_QUERY") != 0) {
		call->result_path = block_hold(call->arguments[0].text);
		set(descriptors, call->result, call->result_path, strstr(command, "CLOEXEC"));
	} else if (strcmp(command, "F_SETFD") == 0) {
		set_exec_flag(descriptors, fd, call->arguments[2].value & 1);
	} else if (strcmp(command, "FIOCLEX") == 0 || strcmp(command, "FIONCLEX") == 0) {
		set_exec_flag(descriptors, fd, strcmp(command, "FIOCLEX") == 0);
	}
}

static void mark_range(struct descriptor_table *table, uint64_t first, uint64_t last)
{
	map_for_each(slot, &table->by_number) {
		if (slot->key >= first && slot->key <= last)
			((struct descriptor *)slot->value)->ends_at_exec = true;
	}
}

/* Those of the range that are marked to end at an exec. */
static void close_marked(struct descriptor_table *table, uint64_t first, uint64_t last)
{
	VECTOR(uint32_t) closed = {0};

	map_for_each(slot, &table->by_number) {
		if (slot->key >= first && slot->key <= last &&
		    ((struct descriptor *)slot->value)->ends_at_exec)
			vector_push(&closed, (uint32_t)slot->key);
	}
	vector_for_each(fd, &closed)
		put(table, *fd, NULL, false);
	vector_free(&closed);
}

static void apply_close_range(struct descriptors *descriptors, const struct call *call)
{
	uint64_t first = call->arguments[0].value, last = call->arguments[1].value;
	uint64_t flags = call->arguments[2].value;

	if (call_has_flag(call, flags, "close_range", "CLOSE_RANGE_UNSHARE"))
		unshare_tables(descriptors, CLONE_FILES);
	mark_range(table_at(&descriptors->files), first, last);
	if (!call_has_flag(call, flags, "close_range", "CLOSE_RANGE_CLOEXEC"))
		close_marked(descriptors->files, first, last);
}

static void apply_pair(struct descriptors *descriptors, struct call *call, const char *label)
{
	for (unsigned i = 0; i < call->listed_count; i++) {
		call->listed[i].path = label_of(call, label);
		set(descriptors, call->listed[i].fd, call->listed[i].path, may_end_at_exec(call));
	}
}

static void relabel(struct descriptors *descriptors, int64_t fd, struct block *path)
{
	const struct descriptor *before = find(descriptors, fd);

	set(descriptors, fd, path, !before || before->ends_at_exec);
	block_drop(path);
}

static void apply_effect(struct descriptors *descriptors, struct call *call)
{
	switch (call->signature->effect) {
	case EFFECT_CLOSE_RANGE:
		return apply_close_range(descriptors, call);
	case EFFECT_FCNTL:
	case EFFECT_IOCTL:
		return apply_command(descriptors, call);
	case EFFECT_PIPE:
		return apply_pair(descriptors, call, "pipe");
	case EFFECT_SOCKETPAIR:
		return apply_pair(descriptors, call, "socket");
	case EFFECT_CONNECT:
		return relabel(descriptors, (int64_t)call->arguments[0].value,
			       label_of(call, "socket"));
	case EFFECT_CHDIR:
		return relabel(descriptors, CWD_DESCRIPTOR, absolute_path(descriptors, call));
	case EFFECT_CHROOT:
		return set(descriptors, CWD_DESCRIPTOR, NULL, false);
	case EFFECT_UNSHARE:
		/* A new mount or user namespace has a working directory of its own too. */
		return unshare_tables(
			descriptors,
			call->arguments[0].value |
				(call->arguments[0].value & (CLONE_NEWNS | CLONE_NEWUSER) ? CLONE_FS
											  : 0));
	case EFFECT_EXEC:
		unshare_tables(descriptors, CLONE_FILES);
		return close_marked(table_at(&descriptors->files), 0, UINT32_MAX);
	default:
		return;
	}
}

void descriptors_leave(struct descriptors *descriptors, struct call *call)
{
	const struct signature *signature = call->signature;

	if (!signature || (!signature->effect && signature->result != RESULT_FD))
		return;
	const char *error = constant_name(constants_of(call->abi, "errno"), call_error(call));

	if (call->result < 0 &&
	    !(error && strcmp(error, "EINPROGRESS") == 0 && signature->effect == EFFECT_CONNECT))
		return;
	if (signature->result == RESULT_FD) {
		call->result_path = path_of_result(descriptors, call);
		set(descriptors, call->result, call->result_path, may_end_at_exec(call));
	}
	apply_effect(descriptors, call);
}
