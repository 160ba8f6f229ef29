#include "host/exports/trace_dat/header.h"

#include "host/exports/trace_dat/tracing_data.h"
#include "host/layouts/tracedat_file.h"
#include "host/layouts/tracing_data.h"

#include <inttypes.h>

struct writer {
	const struct collection *collection;
	const tw_Target *about;
	struct buffer *out;
};

static void put(const struct writer *writer, uint64_t value, size_t size)
{
	buffer_add_uint(writer->out, value, size, writer->about->big_endian);
}

static void put_string(const struct writer *writer, const char *text)
{
	buffer_add(writer->out, text, strlen(text) + 1);
}

/* Returns where its data starts, for end_option. */
static size_t begin_option(const struct writer *writer, enum tracedat_option id)
{
	put(writer, id, 2);
	put(writer, 0, 4);
	return writer->out->size;
}

static void end_option(const struct writer *writer, size_t start)
{
	store_u32(writer->out->data + start - 4, (uint32_t)(writer->out->size - start),
		  writer->about->big_endian);
}

static void put_text_option(const struct writer *writer, enum tracedat_option id, char *text)
{
	size_t start = begin_option(writer, id);

	put_string(writer, text);
	end_option(writer, start);
	free(text);
}

static char *format_clock(const struct instance_pages *instance)
{
	return format_text("[%s]\n", instance->clock ?: "mono_raw");
}

/* trace-cmd shows these with --stat, also for a loss that no event follows. */
static void put_stats(const struct writer *writer, const struct instance_pages *instance)
{
	if (instance->name[0])
		put_text_option(writer, OPTION_CPU_STATS,
				format_text("\nBuffer: %s\n\n", instance->name));
	for (int cpu = 0; cpu < writer->collection->cpu_count; cpu++) {
		const struct cpu_pages *pages = map_get(&instance->by_cpu, (uint64_t)cpu);

		if (pages)
			put_text_option(writer, OPTION_CPU_STATS,
					format_text("CPU: %d\noverrun: %" PRIu64
						    "\nread events: %" PRIu64 "\n",
						    cpu, pages->lost, pages->events));
	}
}

/* The same for the same recording, so that an export can be repeated. */
static uint64_t trace_id(const struct collection *collection)
{
	return hash_mix(hash_mix(collection->first_time) + collection->target->index + 1);
}

/* The guest's times are already on the common clock, so each CPU's one correction is zero. */
static void put_time_shift(const struct writer *writer, const struct collection *host)
{
	size_t start = begin_option(writer, OPTION_TIME_SHIFT);
	int cpu_count = writer->collection->cpu_count;

	put(writer, trace_id(host), 8);
	put(writer, 0, 4);
	put(writer, (uint64_t)cpu_count, 4);
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		put(writer, 1, 4);
		put(writer, writer->collection->first_time, 8);
		put(writer, 0, 8); /* offset */
		put(writer, 1, 8); /* scaling */
	}
	for (int cpu = 0; cpu < cpu_count; cpu++)
		put(writer, 0, 8); /* fraction bits */
	end_option(writer, start);
}

static void put_guest(const struct writer *writer, const struct collection *guest)
{
	size_t start = begin_option(writer, OPTION_GUEST);

	put_string(writer, guest->target->name);
	put(writer, trace_id(guest), 8);
	put(writer, guest->target->vcpu_threads.count, 4);
	for (size_t cpu = 0; cpu < guest->target->vcpu_threads.count; cpu++) {
		put(writer, cpu, 4);
		put(writer, (uint32_t)guest->target->vcpu_threads.items[cpu], 4);
	}
	end_option(writer, start);
}

static void put_identity(const struct writer *writer, struct collection *const *group,
			 size_t group_size)
{
	const struct target *target = writer->collection->target;
	const tw_Target *about = writer->about;
	size_t start = begin_option(writer, OPTION_TRACE_ID);

	put(writer, trace_id(writer->collection), 8);
	end_option(writer, start);
	if (about->kernel[0] && about->machine[0])
		put_text_option(writer, OPTION_UNAME,
				format_text("Linux %s %s %s",
					    about->hostname[0] ? about->hostname : "(none)",
					    about->kernel, about->machine));
	for (size_t i = 0; i < group_size; i++) {
		if (group[i]->target == target->hypervisor)
			put_time_shift(writer, group[i]);
		else if (group[i]->target->hypervisor == target)
			put_guest(writer, group[i]);
	}
}

static void put_table(const struct writer *writer, const struct instance_pages *instance,
		      uint64_t *offset)
{
	AUTO_FREE char *clock = format_clock(instance);

	put_string(writer, PAGES_TAG);
	for (int cpu = 0; cpu < writer->collection->cpu_count; cpu++) {
		const struct cpu_pages *pages = map_get(&instance->by_cpu, (uint64_t)cpu);

		put(writer, *offset, 8);
		put(writer, pages ? pages->size : 0, 8);
		*offset += pages ? pages->size : 0;
	}
	put(writer, strlen(clock), 8);
	buffer_add_text(writer->out, clock);
}

/* `links` are where the options of the instances after the first hold their tables' offsets. */
static void put_tables(const struct writer *writer, const size_t *links, uint64_t offset)
{
	const struct collection *collection = writer->collection;

	for (size_t i = 0; i < collection->instances.count; i++) {
		if (i)
			store_u64(writer->out->data + links[i], writer->out->size,
				  writer->about->big_endian);
		put_table(writer, &collection->instances.items[i], &offset);
	}
}

void write_header(const struct collection *collection, struct collection *const *group,
		  size_t group_size, struct buffer *out)
{
	const struct writer writer = {collection, &collection->target->about, out};
	AUTO_FREE size_t *links = allocate(collection->instances.count, sizeof(*links));

	write_tracing_data(collection->target, "6", collection->layout, &collection->comms, out);
	put(&writer, (uint64_t)collection->cpu_count, 4);
	put_string(&writer, OPTIONS_TAG);
	put_text_option(&writer, OPTION_TRACE_CLOCK, format_clock(&collection->instances.items[0]));
	put_identity(&writer, group, group_size);
	for (size_t i = 0; i < collection->instances.count; i++) {
		put_stats(&writer, &collection->instances.items[i]);
		if (!i)
			continue;
		links[i] = begin_option(&writer, OPTION_BUFFER);
		put(&writer, 0, 8);
		put_string(&writer, collection->instances.items[i].name);
		end_option(&writer, links[i]);
	}
	put(&writer, OPTION_DONE, 2);
	/* The tables are written twice, since they name offsets that depend on their own size. */
	size_t tables_at = out->size;

	put_tables(&writer, links, 0);
	size_t pages_at = ALIGN_UP(out->size, collection->layout.size);

	out->size = tables_at;
	put_tables(&writer, links, pages_at);
	buffer_fill(out, '\0', pages_at - out->size);
}
