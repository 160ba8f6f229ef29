#include "host/exports/pprof/mappings.h"

uint64_t mappings_locate(struct profile_mappings *mappings, const struct stack_frame *frame,
			 uint64_t *offset)
{
	struct mapping place = frame->mapping ? *frame->mapping : (struct mapping){0};
	const uint64_t key[] = {(uintptr_t)frame->module, (uintptr_t)place.file, place.offset,
				place.end - place.start};
	uint64_t id;

	/* A caller's lies within its call. */
	*offset = frame->address - frame->is_return - place.start;
	uint64_t own_start =
		frame->mapping && frame->image ? frame->image_address - *offset : place.start;

	if (intern_number(&mappings->keys, key, sizeof(key), &id))
		vector_push(&mappings->all, {id, frame->module, place, .own_start = own_start});
	return id;
}

void mappings_count(struct profile_mappings *mappings, uint64_t id, uint64_t stack, uint64_t count)
{
	struct profile_mapping *mapping = &mappings->all.items[id - 1];

	if (mapping->last_stack != stack)
		mapping->stacks += count;
	mapping->last_stack = stack;
}

/* By its name, as pprof decides. */
static bool is_program(const struct profile_mapping *mapping)
{
	const char *name =
		mapping->module && mapping->module[0] == '/' ? basename(mapping->module) : NULL;
	const char *suffix = name ? strstr(name, ".so") : NULL;

	return name && (!suffix || !strchr("._", suffix[strlen(".so")]));
}

uint64_t mappings_choose_main(struct profile_mappings *mappings)
{
	struct profile_mapping *busiest = NULL;

	vector_for_each(mapping, &mappings->all) {
		if (is_program(mapping) && (!busiest || mapping->stacks > busiest->stacks))
			busiest = mapping;
	}
	if (!busiest)
		return 0;
	busiest->place.end += busiest->own_start - busiest->place.start;
	busiest->place.start = busiest->own_start;
	return busiest->id;
}

void mappings_free(struct profile_mappings *mappings)
{
	interner_free(&mappings->keys);
	vector_free(&mappings->all);
}
