#include "host/analyses/spans/summary.h"

struct key_fields {
	const struct field *by_key[MAX_GROUP_KEYS];
};

const char *const span_figure_names[] = {"count", "total", "mean", "p50",
					 "p90",	  "p99",   "max",  NULL};
const double span_figure_shares[] = {
	[FIGURE_P50] = 0.5, [FIGURE_P90] = 0.9, [FIGURE_P99] = 0.99, [FIGURE_MAX] = 1};

uint64_t span_figure(const struct span_group *group, enum span_figure figure)
{
	const struct histogram *lengths = &group->lengths;

	if (figure == FIGURE_COUNT)
		return lengths->count;
	if (figure == FIGURE_TOTAL)
		return lengths->sum;
	if (figure == FIGURE_MEAN)
		return lengths->sum / MAX(lengths->count, 1);
	return histogram_percentile(lengths, span_figure_shares[figure]);
}

enum group_key group_key_named(const char *name)
{
	static const char *const names[KEY_FIELD] = {"name", "kind", "target", "cpu",
						     "pid",  "tid",  "comm"};
	enum group_key key = 0;

	while (key < KEY_FIELD && strcasecmp(name, names[key]) != 0)
		key++;
	return key;
}

void span_summary_init(struct span_summary *summary, const char *const *keys, size_t count)
{
	*summary = (struct span_summary){.key_count = count};
	for (size_t i = 0; i < count; i++) {
		summary->key_names[i] = keys[i];
		summary->keys[i] = group_key_named(keys[i]);
	}
}

static const struct field *field_of(struct span_summary *summary, const struct record *record,
				    size_t key)
{
	if (!record)
		return NULL;
	struct key_fields **fields = vector_slot(&summary->fields, record->event->index);

	if (!*fields) {
		*fields = NEW(struct key_fields);
		for (size_t i = 0; i < summary->key_count; i++)
			(*fields)->by_key[i] =
				format_field(record->event->format, summary->key_names[i]);
	}
	return (*fields)->by_key[key];
}

static struct key_value read_field(struct span_summary *summary, const struct span *span,
				   size_t key)
{
	const struct record *record = field_of(summary, span->begin, key) ? span->begin : span->end;
	const struct field *field = field_of(summary, record, key);

	if (!field || field->kind == FIELD_ARRAY)
		return (struct key_value){.type = VALUE_ABSENT};
	if (field->kind == FIELD_NUMBER)
		return (struct key_value){field->is_pointer  ? VALUE_POINTER
					  : field->is_signed ? VALUE_SIGNED
							     : VALUE_UNSIGNED,
					  .number = field_number(field, record->payload)};
	struct bytes text = field_bytes(field, record->payload);

	return (struct key_value){VALUE_TEXT,
				  .text = intern(&summary->texts, text.data, text.size)};
}

static inline struct key_value id_value(int id)
{
	return id < 0 ? (struct key_value){.type = VALUE_ABSENT}
		      : (struct key_value){VALUE_UNSIGNED, .number = (uint64_t)id};
}

static inline struct key_value read_key(struct span_summary *summary, const struct span *span,
					size_t key)
{
	switch (summary->keys[key]) {
	case KEY_NAME:
		return (struct key_value){VALUE_TEXT, .text = span->name};
	case KEY_COMM:
		return (struct key_value){span->comm ? VALUE_TEXT : VALUE_ABSENT,
					  .text = span->comm};
	case KEY_CPU:
		return id_value(span->cpu);
	case KEY_PID:
		return id_value(span->pid);
	case KEY_TID:
		return id_value(span->tid);
	case KEY_FIELD:
		return read_field(summary, span, key);
	default:
		return (struct key_value){.type = VALUE_ABSENT};
	}
}

static inline struct span_group *group_of(struct span_summary *summary, const struct span *span)
{
	struct span_group_id id;

	id.target = span->target->index;
	id.kind = span->kind;
	for (size_t i = 0; i < summary->key_count; i++)
		id.values[i] = read_key(summary, span, i);
	const struct span_group_id *kept = intern(&summary->group_ids, &id,
						  offsetof(struct span_group_id, values) +
							  summary->key_count * sizeof(*id.values));

	if (interned_index(kept) == summary->groups.count)
		vector_push(&summary->groups,
			    (struct span_group){span->target, span->kind, .values = kept->values});
	return &summary->groups.items[interned_index(kept)];
}

void span_summary_add(struct span_summary *summary, const struct span *span)
{
	struct span_group *group = group_of(summary, span);

	if (span->outcome != SPAN_PAIRED) {
		group->unpaired++;
		return;
	}
	histogram_add(&group->lengths, span->duration);
	group->squares += (double)span->duration * (double)span->duration;
	group->queued_count += span->was_queued;
	group->queued_total += span->queued;
	group->queued_max = MAX(group->queued_max, span->queued);
}

void span_summary_add_counter(struct span_summary *summary, const struct span_counter *counter)
{
	const struct target *target = counter->record->target;
	uint64_t id[] = {target->index, (uint64_t)counter->pid, (uintptr_t)counter->name}, number;

	if (intern_number(&summary->counter_ids, id, sizeof(id), &number))
		vector_push(&summary->counters,
			    (struct counter_group){target, counter->name, counter->pid,
						   .min = INT64_MAX, .max = INT64_MIN});
	struct counter_group *group = &summary->counters.items[number - 1];

	group->count++;
	group->min = MIN(group->min, counter->value);
	group->max = MAX(group->max, counter->value);
	group->last = counter->value;
}

uint32_t span_group_arrival(const struct key_value *values)
{
	return interned_index((const char *)values - offsetof(struct span_group_id, values));
}

static int compare_groups(const void *left, const void *right)
{
	const struct span_group *a = left, *b = right;

	return COMPARE(b->lengths.sum, a->lengths.sum)
		       ?: COMPARE(span_group_arrival(a->values), span_group_arrival(b->values));
}

void span_summary_sort(struct span_summary *summary)
{
	vector_sort(&summary->groups, compare_groups);
}

void span_summary_clear(struct span_summary *summary)
{
	vector_for_each(group, &summary->groups)
		histogram_free(&group->lengths);
	vector_for_each(fields, &summary->fields)
		free(*fields);
	vector_free(&summary->groups);
	vector_free(&summary->counters);
	vector_free(&summary->fields);
	interner_free(&summary->group_ids);
	interner_free(&summary->counter_ids);
	interner_free(&summary->texts);
}
