#include "host/layouts/tracing_data.h"

bool tracing_data_read_start(struct tracing_data *data, struct cursor *cursor)
{
	struct bytes magic = cursor_bytes(cursor, strlen(TRACING_MAGIC));

	data->version = cursor_string(cursor);
	data->big_endian = cursor->big_endian = cursor_u8(cursor);
	data->layout.long_size = cursor_u8(cursor) == 4 ? 4 : 8;
	data->layout.size = data->page_size = cursor_u32(cursor);
	return !cursor->overrun && memcmp(magic.data, TRACING_MAGIC, magic.size) == 0;
}

void tracing_data_add_file(struct tracing_data *data, tw_KernelFile_Kind kind,
			   struct bytes contents)
{
	if (contents.size)
		vector_push(&data->files, (struct tracing_file){kind, "", contents});
}

/* A file after its size. */
static struct bytes read_file(struct tracing_data *data, tw_KernelFile_Kind kind, const char *name,
			      size_t size_size, struct cursor *cursor)
{
	struct bytes contents = cursor_bytes(cursor, cursor_uint(cursor, size_size));

	if (contents.size)
		vector_push(&data->files, (struct tracing_file){kind, name, contents});
	return contents;
}

static bool read_headers(struct tracing_data *data, struct cursor *cursor)
{
	if (strcmp(cursor_string(cursor), "header_page") != 0)
		return false;
	/* Without a usable one, the recording program's own word and page sizes stand. */
	page_layout_parse(&data->layout,
			  read_file(data, tw_KernelFile_Kind_HEADER_PAGE, "", 8, cursor));
	if (strcmp(cursor_string(cursor), "header_event") != 0)
		return false;
	read_file(data, tw_KernelFile_Kind_HEADER_EVENT, "", 8, cursor);
	return true;
}

static void read_system(struct tracing_data *data, const char *system, struct cursor *cursor)
{
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--)
		read_file(data, tw_KernelFile_Kind_EVENT_FORMAT, system, 8, cursor);
}

bool tracing_data_read_part(struct tracing_data *data, enum tracing_part part,
			    struct cursor *cursor)
{
	switch (part) {
	case TRACING_HEADERS:
		return read_headers(data, cursor) && !cursor->overrun;
	case TRACING_FTRACE_FORMATS:
		read_system(data, "ftrace", cursor);
		break;
	case TRACING_EVENT_FORMATS:
		for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--)
			read_system(data, cursor_string(cursor), cursor);
		break;
	case TRACING_KALLSYMS:
		read_file(data, tw_KernelFile_Kind_KALLSYMS, "", 4, cursor);
		break;
	case TRACING_PRINTK:
		read_file(data, tw_KernelFile_Kind_PRINTK_FORMATS, "", 4, cursor);
		break;
	case TRACING_CMDLINES:
		read_file(data, tw_KernelFile_Kind_SAVED_CMDLINES, "", 8, cursor);
		break;
	}
	return !cursor->overrun;
}

bool tracing_data_read_parts(struct tracing_data *data, struct cursor *cursor)
{
	enum tracing_part last = strcmp(data->version, "0.5") ? TRACING_CMDLINES : TRACING_PRINTK;

	for (enum tracing_part part = TRACING_HEADERS; part <= last; part++)
		if (!tracing_data_read_part(data, part, cursor))
			return false;
	return true;
}

bool tracing_data_next(struct tracing_data *data, tw_Message *message, struct bytes *contents)
{
	if (data->files_given == data->files.count)
		return false;
	const struct tracing_file *file = &data->files.items[data->files_given++];

	message->which_body = tw_Message_kernel_file_tag;
	message->kernel_file = (tw_KernelFile){.kind = file->kind};
	COPY_TEXT(message->kernel_file.name, file->name);
	*contents = file->contents;
	return true;
}

void tracing_data_free(struct tracing_data *data)
{
	vector_free(&data->files);
}
