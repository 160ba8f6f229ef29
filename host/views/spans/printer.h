/* What the two formats of the `spans` view print. */
#pragma once

#include "host/views/spans/spans.h"

/* Of -I. All zero is the whole recording. */
struct interval {
	uint64_t from, to;
};

struct spans_style {
	const struct spans_settings *settings;
	bool colour, names_targets;
};

struct spans_printer {
	void (*summary)(struct buffer *out, const struct spans_style *style,
			const struct span_summary *summary, struct interval interval);
	void (*counters)(struct buffer *out, const struct spans_style *style,
			 const struct span_summary *summary, struct interval interval);
	/* Before a run of spans. May be NULL. */
	void (*heading)(struct buffer *out, const struct spans_style *style);
	void (*span)(struct buffer *out, const struct spans_style *style, const struct span *span,
		     struct stack stack);
	/* Of the settings' comparison. */
	void (*changes)(struct buffer *out, const struct spans_style *style,
			const struct span_summary *summary);
};

extern const struct spans_printer spans_as_text, spans_as_jsonl;

/* A histogram's bars are a power of two wide: [from, to). */
struct bar {
	uint64_t from, to, count;
};

/* Start with all zero. Goes from the first bar that holds anything to the last. */
static inline bool next_bar(const struct histogram *lengths, struct bar *bar)
{
	uint64_t below = histogram_count_below(lengths, bar->to);

	if (below == lengths->count || bar->to == UINT64_MAX)
		return false;
	do {
		bar->from = bar->to;
		bar->to = bar->to > UINT64_MAX / 2 ? UINT64_MAX : MAX(2 * bar->to, 1);
		bar->count = histogram_count_below(lengths, bar->to) - below;
	} while (!below && !bar->count && bar->to != UINT64_MAX);
	return true;
}
