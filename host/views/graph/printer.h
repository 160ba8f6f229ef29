/* What the graph's three forms share: text, jsonl and the summary. */
#pragma once

#include "host/analyses/calls/attach.h"
#include "host/base/json.h"
#include "host/views/graph/arguments.h"
#include "host/views/graph/graph.h"

/* Text that is made once and copied into many lines. Empty until then. */
typedef VECTOR(struct bytes) label_table;

/* A call whose callees are being printed, and the inlined frames that are open inside it. */
struct graph_level {
	int32_t call;
	int depth, indent;
	const struct call_site *site;
	size_t inlined_count; /* how many of the site's frames are open, from the outermost */
};

struct function_total {
	const struct call_function *function;
	uint64_t calls, total, self, max;
};

struct graph_printer {
	const struct graph_settings *settings;
	struct analysis *analysis;
	struct calls *calls;
	struct buffer *out;
	struct prototypes prototypes;
	struct arena arena;
	struct buffer scratch;
	label_table function_labels, site_labels, frame_labels; /* each by id */
	VECTOR(struct graph_level) levels;
	VECTOR(struct function_total) totals; /* by function id */
	bool has_heading;
};

/* Takes what is in the scratch buffer. */
static inline struct bytes graph_keep_label(struct graph_printer *printer)
{
	struct buffer *text = &printer->scratch;
	struct bytes label = {arena_copy(&printer->arena, text->data, text->size), text->size};

	text->size = 0;
	return label;
}

static inline bool graph_has_several_targets(const struct graph_printer *printer)
{
	size_t count;

	timeline_targets(printer->analysis->timeline, &count);
	return count > 1;
}

void graph_print_text(struct graph_printer *printer, const struct call_tree *tree);
/* The text of a note: an event or a loss, shown among the calls. */
void graph_describe_record(struct graph_printer *printer, const struct record *record,
			   struct buffer *out);
/* Its notes are lines of `report --format jsonl`. */
void graph_print_jsonl(struct graph_printer *printer, const struct call_tree *tree);

void graph_add_to_summary(struct graph_printer *printer, const struct call_tree *tree);
void graph_print_summary(struct graph_printer *printer);
