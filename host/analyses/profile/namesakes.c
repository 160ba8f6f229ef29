#include "host/analyses/profile/namesakes.h"

#include <inttypes.h>

enum {
	MAX_PATH_PARTS = 4 /* that two builds are compared by */
};

const char *path_last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

void namesake_clean_path(struct buffer *out, const char *path)
{
	size_t start = out->size;

	while (*path) {
		size_t length = strcspn(path, "/");

		if (length == 2 && starts_with(path, "..")) {
			while (out->size > start && out->data[--out->size] != '/')
				continue;
		} else if (length > 1 || (length && *path != '.')) {
			buffer_fill(out, '/', out->size > start);
			buffer_add(out, path, length);
		}
		path += length + (path[length] == '/');
	}
}

/* The longest run of whole parts that both paths end in, as the end of the first. */
static const char *shared_ending(const char *path, const char *other)
{
	const char *a = path + strlen(path), *b = other + strlen(other), *shared = a;

	while (a > path && b > other && *--a == *--b) {
		if ((a == path || a[-1] == '/') && (b == other || b[-1] == '/'))
			shared = a;
	}
	return shared;
}

/* A relative path may have lost its start. */
static bool may_be_same_file(const char *a, const char *b)
{
	return !a || !b || strlen(shared_ending(a, b)) == MIN(strlen(a), strlen(b));
}

bool definitions_may_be_same(const struct definition *a, const struct definition *b)
{
	if (a->line && b->line)
		return a->line == b->line && (a->column == b->column || !a->column || !b->column) &&
		       ((a->external && b->external) || may_be_same_file(a->file, b->file));
	if ((a->external && b->address && !b->line) || (b->external && a->address && !a->line))
		return false;
	if (!a->line && !b->line && !(a->address && b->address))
		return may_be_same_file(a->file, b->file);
	return !a->address || !b->address || a->address == b->address;
}

/* One more part than the path has in common with the other. */
static const char *distinct_ending(const char *path, const char *other)
{
	const char *at = shared_ending(path, other);

	for (at -= at > path; at > path && at[-1] != '/'; at--)
		continue;
	return at;
}

void namesake_add_qualifier(struct buffer *out, const struct namesake *one,
			    const namesake_list *all)
{
	const struct definition *own = &one->definition;
	const char *file = own->file ?: "", *ending = path_last_part(file);
	bool shares_file = false, shares_line = false;

	vector_for_each(each, all) {
		const struct definition *other = &(*each)->definition;

		if (*each == one || (*each)->module != one->module)
			continue;
		if (strcmp(file, other->file ?: "") == 0) {
			shares_file = true;
			shares_line |= other->line == own->line;
		} else if (other->file) {
			ending = MIN(ending, distinct_ending(file, other->file));
		}
	}
	buffer_add_text(out, ending);
	if (*file && !shares_file)
		return;
	if (own->line)
		buffer_printf(out, *file ? ":%u" : "line %u", own->line);
	if (own->line && shares_line)
		buffer_printf(out, ":%u", own->column);
	if (!own->line && own->address)
		buffer_printf(out, "%s0x%" PRIx64, *file ? " " : "", own->address);
	else if (!own->line && !*file)
		buffer_add_text(out, "global");
}

/* What two builds' functions must share in one round of pairing. */
struct likeness {
	bool module, column, place;
	unsigned path_parts; /* from the file's name outwards */
};

static const char *file_of(const struct namesake *namesake)
{
	return namesake->definition.file ?: "";
}

static bool paths_end_alike(const char *a, const char *b, unsigned parts)
{
	const char *shared = shared_ending(a, b);
	unsigned count = *shared != '\0';

	for (; *shared; shared++)
		count += *shared == '/';
	return count >= parts || strcmp(a, b) == 0;
}

static bool is_alike(const struct namesake *a, const struct namesake *b, struct likeness shared)
{
	const struct definition *x = &a->definition, *y = &b->definition;

	return (!shared.module || paths_end_alike(a->module, b->module, 1)) &&
	       paths_end_alike(file_of(a), file_of(b), shared.path_parts) &&
	       (!shared.column || x->column == y->column) &&
	       (!shared.place || (x->line == y->line && (x->line || x->address == y->address)));
}

static int compare_places(const void *left, const void *right)
{
	const struct namesake *a = *(struct namesake *const *)left;
	const struct namesake *b = *(struct namesake *const *)right;

	return strcmp(a->module, b->module)			   ?:
	       strcmp(file_of(a), file_of(b))			   ?:
	       COMPARE(a->definition.line, b->definition.line)	   ?:
	       COMPARE(a->definition.column, b->definition.column) ?:
	       COMPARE(a->definition.address, b->definition.address);
}

static void list_unpaired(namesake_list *found, const namesake_list *all,
			  const struct namesake *like, struct likeness shared)
{
	found->count = 0;
	vector_for_each(each, all) {
		if (!(*each)->partner && is_alike(*each, like, shared))
			vector_push(found, *each);
	}
	vector_sort(found, compare_places);
}

/* Edits move functions but keep their order, so equally many alike ones pair up in turn. */
static size_t pair_alike(const namesake_list *old, const namesake_list *new, struct likeness shared)
{
	namesake_list before = {0}, after = {0};
	size_t pairs = 0;

	vector_for_each(like, old) {
		if ((*like)->partner)
			continue;
		list_unpaired(&before, old, *like, shared);
		list_unpaired(&after, new, *like, shared);
		for (size_t i = 0; before.count == after.count && i < before.count; i++, pairs++) {
			before.items[i]->partner = after.items[i];
			after.items[i]->partner = before.items[i];
		}
	}
	vector_free(&before);
	vector_free(&after);
	return pairs;
}

/* One that is gone must still be told from the namesakes in its module's new build. */
static void follow_module(struct namesake *gone, const namesake_list *new)
{
	vector_for_each(each, new) {
		const struct namesake *before = (*each)->partner ?: *each;

		if (paths_end_alike(before->module, gone->module, 1)) {
			gone->module = (*each)->module;
			return;
		}
	}
}

/* The closest likeness first. */
void namesakes_pair(const namesake_list *old, const namesake_list *new)
{
	size_t pairs = 0;

	for (int module = true; module >= 0; module--) {
		for (unsigned parts = MAX_PATH_PARTS; parts; parts--) {
			struct likeness file = {.module = module, .path_parts = parts};
			struct likeness column = file, place = file;

			column.column = place.place = true;
			pairs += pair_alike(old, new, column);
			pairs += pair_alike(old, new, file);
			pairs += pair_alike(old, new, place);
		}
	}
	/* Where the files' names have held for some, another file means another function. */
	if (!pairs) {
		pair_alike(old, new, (struct likeness){.module = true});
		pair_alike(old, new, (struct likeness){0});
	}
	vector_for_each(each, old) {
		if (!(*each)->partner)
			follow_module(*each, new);
	}
}
