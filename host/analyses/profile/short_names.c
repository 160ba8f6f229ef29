#include "host/analyses/profile/short_names.h"

#include "host/analyses/profile/outline.h"

enum {
	MIN_ROOM = 28, /* for a function, however long the rest of its label is */
	MAX_HINT = 16
};

/* A name gets the first of these that fits and that no other name has. */
enum form {
	FORM_BARE,
	FORM_PARAMETERS,
	FORM_ARGUMENTS,
	FORM_HINT,   /* "List<>::add [Item]", with a word that its rivals lack */
	FORM_NUMBER, /* "List<>::add #2" */
};

struct name {
	const char *whole;
	size_t room;
	const char *outline, *clipped; /* the bare form, before and after it is cut to the room */
	const char *proposal, *chosen;
};

struct shortening {
	struct interner *texts;
	VECTOR(struct name *) pending;
	struct map names; /* by whole name */
	struct map taken; /* the chosen texts */
	struct interner keys;
	VECTOR(unsigned) counts; /* by key */
	struct buffer text;
};

static const char *take_text(struct shortening *job)
{
	const char *text = intern_text(job->texts, buffer_text(&job->text));

	job->text.size = 0;
	return text;
}

/* A counter for each pair of interned texts. The second may be NULL. */
static unsigned *count_of(struct shortening *job, const char *first, const char *second)
{
	const char *const key[] = {first, second};

	return vector_slot(&job->counts, interned_index(intern(&job->keys, key, sizeof(key))));
}

/* Interned; NULL after the last. */
static const char *next_word(struct shortening *job, const char **at)
{
	while (**at && !is_name_character(**at))
		++*at;
	const char *word = *at;

	while (is_name_character(**at))
		++*at;
	return *word ? intern(&job->keys, word, MIN((size_t)(*at - word), MAX_HINT)) : NULL;
}

static void count_words(struct shortening *job, const struct name *name)
{
	struct map seen = {0};

	for (const char *at = name->whole, *word; (word = next_word(job, &at));)
		*count_of(job, name->clipped, word) += !map_put(&seen, (uintptr_t)word, job);
	map_free(&seen, NULL);
}

static const char *own_word(struct shortening *job, const struct name *name)
{
	const char *at = name->whole, *word;

	while ((word = next_word(job, &at)) && *count_of(job, name->clipped, word) > 1)
		continue;
	return word;
}

static const char *with_tag(struct shortening *job, const struct name *name, const char *tag)
{
	outline_add_clipped(&job->text, name->outline, name->room - strlen(tag));
	buffer_add_text(&job->text, tag);
	return take_text(job);
}

/* NULL if the form does not suit the name. */
static const char *propose(struct shortening *job, const struct name *name, enum form form)
{
	if (form == FORM_BARE)
		return name->clipped;
	if (form == FORM_HINT) {
		const char *word = own_word(job, name);
		AUTO_FREE char *tag = word ? format_text(" [%s]", word) : NULL;

		return tag ? with_tag(job, name, tag) : NULL;
	}
	outline_add(&job->text, name->whole,
		    form == FORM_PARAMETERS ? OUTLINE_PARAMETERS : OUTLINE_ARGUMENTS);
	const char *text = take_text(job);

	/* A C function keeps its name. A template's bare form would read as all of its instances.
	 */
	return strlen(text) <= name->room && (text != name->outline || text == name->whole) ? text
											    : NULL;
}

static void try_form(struct shortening *job, enum form form)
{
	size_t left = 0;

	vector_for_each(each, &job->pending) {
		(*each)->proposal = propose(job, *each, form);
		*count_of(job, (*each)->proposal, NULL) = 0;
	}
	vector_for_each(each, &job->pending)
		++*count_of(job, (*each)->proposal, NULL);
	vector_for_each(each, &job->pending) {
		struct name *name = *each;

		if (name->proposal && *count_of(job, name->proposal, NULL) == 1 &&
		    !map_put(&job->taken, (uintptr_t)name->proposal, name))
			name->chosen = name->proposal;
		else
			job->pending.items[left++] = name;
	}
	job->pending.count = left;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp((*(struct name *const *)left)->whole, (*(struct name *const *)right)->whole);
}

static void number_the_rest(struct shortening *job)
{
	vector_sort(&job->pending, compare_names);
	vector_for_each(each, &job->pending) {
		struct name *name = *each;

		do {
			AUTO_FREE char *tag =
				format_text(" #%u", ++*count_of(job, NULL, name->clipped));

			name->chosen = with_tag(job, name, tag);
		} while (map_put(&job->taken, (uintptr_t)name->chosen, name));
	}
}

static void choose_names(struct shortening *job)
{
	vector_for_each(each, &job->pending) {
		outline_add(&job->text, (*each)->whole, OUTLINE_BARE);
		(*each)->outline = take_text(job);
		(*each)->clipped = with_tag(job, *each, "");
	}
	try_form(job, FORM_BARE);
	vector_for_each(each, &job->pending)
		count_words(job, *each);
	for (enum form form = FORM_PARAMETERS; form < FORM_NUMBER; form++)
		try_form(job, form);
	number_the_rest(job);
}

/* What follows the function: a line, an offset, or what tells it from a namesake. */
static const char *rest_of(const struct label *label)
{
	return label->name + interned_size(label->subject);
}

static void add_name(struct shortening *job, const struct label *label, size_t width)
{
	struct name *name = map_get(&job->names, (uintptr_t)label->subject);
	size_t room = MAX(width - MIN(strlen(rest_of(label)), width), MIN_ROOM);

	if (!name) {
		name = duplicate(&(struct name){label->subject, .room = room}, sizeof(*name));
		map_put(&job->names, (uintptr_t)label->subject, name);
		vector_push(&job->pending, name);
	}
	name->room = MIN(name->room, room);
}

void labels_shorten(struct labels *labels, size_t width)
{
	struct shortening job = {.texts = &labels->texts};

	vector_for_each(label, &labels->all) {
		if ((*label)->function)
			add_name(&job, *label, width);
	}
	choose_names(&job);
	vector_for_each(each, &labels->all) {
		struct label *label = *each;

		if (!label->function)
			continue;
		const struct name *name = map_get(&job.names, (uintptr_t)label->subject);

		buffer_printf(&job.text, "%s%s", name->chosen, rest_of(label));
		label->short_name = take_text(&job);
	}
	vector_free(&job.pending);
	vector_free(&job.counts);
	map_free(&job.names, free);
	map_free(&job.taken, NULL);
	interner_free(&job.keys);
	buffer_free(&job.text);
}
