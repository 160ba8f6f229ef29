#include "host/exports/trace_dat/collection.h"

#include "host/base/files.h"

#define SPOOL_AT (128 * KIB)

struct collection *collection_new(const struct target *target, uint64_t first_time)
{
	struct collection *collection = NEW(struct collection);
	size_t size = MAX(target->about.page_size, 4 * KIB);

	vector_for_each(buffer, &target->buffers)
		size = MAX(size, (*buffer)->sub_buffer_size);
	/* Readers find a record's page by masking its offset. */
	size = (size_t)1 << (64 - __builtin_clzll(MIN(size, 8 * MIB) - 1));
	*collection = (struct collection){.target = target,
					  .layout = {target->about.long_size == 4 ? 4 : 8, size},
					  .cpu_count = MAX(target->cpu_count, 1),
					  .first_time = first_time};
	vector_push(&collection->instances, (struct instance_pages){.name = ""});
	return collection;
}

static struct instance_pages *instance_of(struct collection *collection, const tw_Buffer *buffer)
{
	if (!buffer || !buffer->name[0])
		return &collection->instances.items[0];
	vector_for_each(instance, &collection->instances) {
		if (strcmp(instance->name, buffer->name) == 0)
			return instance;
	}
	vector_push(&collection->instances, (struct instance_pages){.name = buffer->name});
	return &vector_last(&collection->instances);
}

static struct cpu_pages *pages_of(struct collection *collection, const struct record *record)
{
	struct instance_pages *instance = instance_of(collection, record->buffer);
	int cpu = MAX(record->cpu, 0);
	struct cpu_pages *pages = map_get(&instance->by_cpu, (uint64_t)cpu);

	if (pages)
		return pages;
	pages = NEW(struct cpu_pages);
	pages->builder.layout = collection->layout;
	pages->builder.big_endian = collection->target->about.big_endian;
	map_put(&instance->by_cpu, (uint64_t)cpu, pages);
	collection->cpu_count = MAX(collection->cpu_count, cpu + 1);
	if (record->buffer && record->buffer->clock[0])
		instance->clock = target_clock_name(record->target, record->buffer);
	return pages;
}

static bool spool_pages(struct cpu_pages *pages, struct spool *spool, struct error *error)
{
	struct buffer *full = &pages->builder.pages;

	if (spool->fd < 0)
		spool->fd = open_temporary_file();
	for (size_t done = 0; done < full->size;) {
		ssize_t written =
			spool->fd < 0 ? -1 : write(spool->fd, full->data + done, full->size - done);

		if (written < 0)
			return fail_errno(
				error,
				"cannot write a temporary file in %s (TMPDIR names another folder)",
				temporary_directory());
		done += (size_t)written;
	}
	vector_push(&pages->spooled, (struct spooled){spool->size, full->size});
	spool->size += full->size;
	pages->size += full->size;
	full->size = 0;
	return true;
}

static void add_loss(struct cpu_pages *pages, uint64_t time, uint64_t count)
{
	page_builder_add_loss(&pages->builder, time, count);
	pages->lost += count;
}

static void add_event(struct collection *collection, struct cpu_pages *pages,
		      const struct record *record)
{
	if (!page_builder_add(&pages->builder, record->time, record->payload)) {
		collection->oversized++;
		add_loss(pages, record->time, 1);
		return;
	}
	pages->events++;
	for (size_t i = 0; record->stack && i < ARRAY_SIZE(record->stack->ftrace_records); i++) {
		struct bytes stack = record->stack->ftrace_records[i];

		if (stack.data != record->payload.data)
			pages->events += page_builder_add(&pages->builder, record->time, stack);
	}
	if (record->tid > 0 &&
	    (record->tid != pages->last_tid || record->comm != pages->last_comm)) {
		pages->last_tid = record->tid;
		pages->last_comm = record->comm;
		if (strcmp(record->comm, "<...>") != 0)
			map_put(&collection->comms, (uint64_t)record->tid, (void *)record->comm);
	}
}

bool collection_add(struct collection *collection, const struct record *record, struct spool *spool,
		    struct error *error)
{
	struct cpu_pages *pages = pages_of(collection, record);

	if (record->type == RECORD_LOST)
		add_loss(pages, record->time, record->loss_count);
	else
		add_event(collection, pages, record);
	return pages->builder.pages.size < SPOOL_AT || spool_pages(pages, spool, error);
}

void collection_finish(struct collection *collection)
{
	vector_for_each(instance, &collection->instances) {
		map_for_each(slot, &instance->by_cpu) {
			struct cpu_pages *pages = slot->value;

			page_builder_flush(&pages->builder);
			pages->size += pages->builder.pages.size;
		}
	}
}

static void free_pages(void *pointer)
{
	struct cpu_pages *pages = pointer;

	page_builder_free(&pages->builder);
	vector_free(&pages->spooled);
	free(pages);
}

void collection_free(struct collection *collection)
{
	vector_for_each(instance, &collection->instances)
		map_free(&instance->by_cpu, free_pages);
	vector_free(&collection->instances);
	map_free(&collection->comms, NULL);
	free(collection);
}
