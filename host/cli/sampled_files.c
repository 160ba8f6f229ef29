#include "host/cli/sampled_files.h"

#include <linux/perf_event.h>

#include "host/cli/target_images.h"
#include "host/images/find/store.h"

enum {
	SPACE_SLOTS = 1024
};

enum file_state {
	FILE_UNKNOWN,
	FILE_LACKING, /* and no stack has passed through it yet */
	FILE_SETTLED,
};

struct space_verdict {
	uint64_t generation;
	bool known, has_lacking;
};

struct sampled_files {
	struct session *session;
	const struct image_options *images;
	VECTOR(uint8_t) states;	 /* by the file's index */
	struct interner fetched; /* keys in the store */
	struct space_verdict verdicts[SPACE_SLOTS];
};

struct sampled_files *sampled_files_new(struct session *session, const struct image_options *images)
{
	struct sampled_files *files = NEW(struct sampled_files);

	files->session = session;
	files->images = images;
	return files;
}

static bool is_lacking(struct sampled_files *files, const struct mapped_file *file)
{
	uint8_t *state = vector_slot(&files->states, file->index);

	if (*state == FILE_UNKNOWN)
		*state = target_image_is_wanted(files->session, files->images, file) ? FILE_LACKING
										     : FILE_SETTLED;
	return *state == FILE_LACKING;
}

static bool maps_lacking_file(struct sampled_files *files, const struct address_space *space)
{
	struct space_verdict *verdict = &files->verdicts[space->generation % SPACE_SLOTS];

	if (verdict->known && verdict->generation == space->generation)
		return verdict->has_lacking;
	*verdict = (struct space_verdict){.generation = space->generation, .known = true};
	vector_for_each(mapping, &space->mappings)
		verdict->has_lacking |= mapping->file && is_lacking(files, mapping->file);
	return verdict->has_lacking;
}

static void note_address(struct sampled_files *files, const struct address_space *space,
			 uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);

	if (!mapping || !mapping->file || !is_lacking(files, mapping->file))
		return;
	const struct mapped_file *file = mapping->file;
	AUTO_FREE char *key = image_store_key(&files->session->target, &file->identity);
	uint64_t number;

	files->states.items[file->index] = FILE_SETTLED;
	memset(files->verdicts, 0, sizeof(files->verdicts));
	/* Another path may have led to the same contents. */
	if (intern_number(&files->fetched, key, strlen(key), &number))
		target_image_fetch(files->session, file->path, &file->identity);
}

/* Any word may be a return address. That costs far less than unwinding, and misses none. */
static void note_words(struct sampled_files *files, const struct record *record, struct bytes words,
		       unsigned size)
{
	const struct address_space *space = record->space;
	uint64_t low = space->mappings.items[0].start, high = vector_last(&space->mappings).end;
	/* Pointer authentication signs the bits above the address space. */
	uint64_t mask = record->target->architecture->signs_pointers ? address_space_mask(space)
								     : UINT64_MAX;

	for (size_t at = 0; size && at + size <= words.size; at += size) {
		uint64_t word =
			load_uint(words.data + at, size, record->target->about.big_endian) & mask;

		if (word >= low && word < high)
			note_address(files, space, word);
	}
}

void sampled_files_note(struct sampled_files *files, const struct record *record)
{
	const struct raw_stack *stack = record->stack;

	if ((record->type != RECORD_SAMPLE && !stack) || !record->space ||
	    !maps_lacking_file(files, record->space))
		return;
	note_address(files, record->space, record->address);
	if (!stack)
		return;
	note_words(files, record, stack->callchain, stack->address_size);
	note_words(files, record, stack->registers, sizeof(uint64_t));
	note_words(files, record, stack->second.memory, sizeof(uint64_t));
	note_words(files, record, stack->memory,
		   stack->register_abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
								  : sizeof(uint64_t));
}

void sampled_files_free(struct sampled_files *files)
{
	vector_free(&files->states);
	interner_free(&files->fetched);
	free(files);
}
