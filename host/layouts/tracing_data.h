/* The description of a kernel's events that opens a trace.dat file. perf.data embeds it too. */
#pragma once

#include "common/frame.h"
#include "host/base/memory.h"
#include "host/layouts/page.h"

#define TRACING_MAGIC "\027\010Dtracing"

/* In the order of a version 6 file, and with the numbers of version 7's sections. */
enum tracing_part {
	TRACING_HEADERS = 16,
	TRACING_FTRACE_FORMATS,
	TRACING_EVENT_FORMATS,
	TRACING_KALLSYMS,
	TRACING_PRINTK,
	TRACING_CMDLINES,
};

struct tracing_file {
	tw_KernelFile_Kind kind;
	const char *name;
	struct bytes contents;
};

/* It points into the parsed bytes. All zero is empty. */
struct tracing_data {
	const char *version;
	bool big_endian;
	uint32_t page_size;
	struct page_layout layout; /* the kernel's own word, once the headers are read */
	VECTOR(struct tracing_file) files;
	size_t files_given;
};

/* Each is false if the bytes end early or are malformed. The start sets the cursor's order. */
bool tracing_data_read_start(struct tracing_data *data, struct cursor *cursor);
bool tracing_data_read_part(struct tracing_data *data, enum tracing_part part,
			    struct cursor *cursor);
/* All the parts, one after the other, as they are before version 7. */
bool tracing_data_read_parts(struct tracing_data *data, struct cursor *cursor);
void tracing_data_add_file(struct tracing_data *data, tw_KernelFile_Kind kind,
			   struct bytes contents);
/* Gives the next file as a KernelFile message and its data. False when there are no more. */
bool tracing_data_next(struct tracing_data *data, tw_Message *message, struct bytes *contents);
void tracing_data_free(struct tracing_data *data);
