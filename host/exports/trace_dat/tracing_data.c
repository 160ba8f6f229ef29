#include "host/exports/trace_dat/tracing_data.h"

#include "host/layouts/tracing_data.h"
#include "host/model/record.h"

typedef VECTOR(const struct format *) format_list;

static void put_sized(struct buffer *out, struct bytes contents, size_t size_size, bool big_endian)
{
	buffer_add_uint(out, contents.size, size_size, big_endian);
	buffer_add(out, contents.data, contents.size);
}

static void put_string(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

/* The pages are repacked, so the target's own header_page may give the wrong size. */
static void put_headers(const struct target *target, struct page_layout layout, struct buffer *out)
{
	AUTO(buffer_free) struct buffer text = {0};

	buffer_printf(&text,
		      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		      "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		      "\tfield: char data;\toffset:%u;\tsize:%zu;\tsigned:0;\n",
		      layout.long_size, 8 + layout.long_size, layout.size - 8 - layout.long_size);
	put_string(out, "header_page");
	put_sized(out, buffer_bytes(&text), 8, target->about.big_endian);
	put_string(out, "header_event");
	put_sized(out, target_kernel_file(target, tw_KernelFile_Kind_HEADER_EVENT), 8,
		  target->about.big_endian);
}

/* By system, with the tracers' own first. */
static int compare_formats(const void *left, const void *right)
{
	const struct format *a = *(const struct format *const *)left;
	const struct format *b = *(const struct format *const *)right;

	return COMPARE(strcmp(a->system, "ftrace") != 0, strcmp(b->system, "ftrace") != 0)
		       ?: strcmp(a->system, b->system)
		       ?: COMPARE(a->id, b->id);
}

/* Viewers look up the tracers' and the scheduler's formats whether or not they occur. */
static void list_formats(const struct target *target, format_list *list)
{
	size_t count;
	struct format *const *all = formats_all(target->formats, &count);
	struct map seen = {0};

	vector_for_each(event, &target->events) {
		if ((*event)->format && (*event)->count)
			map_put(&seen, (*event)->format->id, *event);
	}
	for (size_t i = 0; i < count; i++)
		if (formats_by_id(target->formats, all[i]->id) == all[i] &&
		    (map_get(&seen, all[i]->id) || !strcmp(all[i]->system, "ftrace") ||
		     !strcmp(all[i]->system, "sched")))
			vector_push(list, all[i]);
	map_free(&seen, NULL);
	vector_sort(list, compare_formats);
}

/* The formats from `at` on that belong to the system. Returns the index after them. */
static size_t put_system(const format_list *list, size_t at, const char *system, bool big_endian,
			 struct buffer *out)
{
	size_t end = at;

	while (end < list->count && strcmp(list->items[end]->system, system) == 0)
		end++;
	buffer_add_uint(out, end - at, 4, big_endian);
	for (; at < end; at++)
		put_sized(out, list->items[at]->text, 8, big_endian);
	return end;
}

static void put_formats(const struct target *target, struct buffer *out)
{
	bool big_endian = target->about.big_endian;
	format_list list = {0};
	uint32_t systems = 0;

	list_formats(target, &list);
	size_t at = put_system(&list, 0, "ftrace", big_endian, out), count_at = out->size;

	buffer_fill(out, '\0', 4);
	for (; at < list.count; systems++) {
		put_string(out, list.items[at]->system);
		at = put_system(&list, at, list.items[at]->system, big_endian, out);
	}
	store_u32(out->data + count_at, systems, big_endian);
	vector_free(&list);
}

static void put_comms(const struct map *comms, bool big_endian, struct buffer *out)
{
	AUTO(buffer_free) struct buffer text = {0};

	map_for_each(slot, comms) {
		const char *comm = slot->value;
		int length = (int)strcspn(comm, "\n");

		/* trace-cmd stops at a line that has no name. */
		if ((int)strspn(comm, " \t") < length)
			buffer_printf(&text, "%d %.*s\n", (int)slot->key, length, comm);
	}
	put_sized(out, buffer_bytes(&text), 8, big_endian);
}

void write_tracing_data(const struct target *target, const char *version, struct page_layout layout,
			const struct map *comms, struct buffer *out)
{
	bool big_endian = target->about.big_endian;

	buffer_add_text(out, TRACING_MAGIC);
	put_string(out, version);
	buffer_add_char(out, (char)big_endian);
	buffer_add_char(out, (char)layout.long_size);
	buffer_add_uint(out, layout.size, 4, big_endian);
	put_headers(target, layout, out);
	put_formats(target, out);
	put_sized(out, target_kernel_file(target, tw_KernelFile_Kind_KALLSYMS), 4, big_endian);
	put_sized(out, target_kernel_file(target, tw_KernelFile_Kind_PRINTK_FORMATS), 4,
		  big_endian);
	put_comms(comms, big_endian, out);
}
