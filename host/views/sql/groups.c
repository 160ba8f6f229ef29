#include "host/views/sql/groups.h"

/* As SQLite orders them: NULL first, and texts by their bytes. */
static int compare_values(const struct sql_value *a, const struct sql_value *b)
{
	if (a->type != b->type)
		return COMPARE(a->type, b->type);
	return a->type == SQL_IS_TEXT ? strcmp(a->text, b->text) : COMPARE(a->integer, b->integer);
}

static int compare_groups(const void *first, const void *second, void *context)
{
	const struct groups *groups = context;
	const struct group *a = first, *b = second;
	int order = 0;

	for (size_t i = 0; !order && i < groups->key_count; i++)
		order = groups->keys[i].descending ? compare_values(&b->values[i], &a->values[i])
						   : compare_values(&a->values[i], &b->values[i]);
	return order;
}

void groups_gather(struct groups *groups, struct rows *rows)
{
	struct sql_value values[SQL_MAX_COLUMNS];
	enum sql_table_id table;

	while (rows_next(rows, &table)) {
		for (size_t i = 0; i < groups->key_count; i++)
			values[i] = rows_value(rows, groups->keys[i].column);
		const void *copy =
			intern(&groups->distinct, values, groups->key_count * sizeof(*values));
		struct group *group = vector_slot(&groups->sorted, interned_index(copy));

		group->values = copy;
		group->count++;
	}
	if (groups->sorted.count)
		qsort_r(groups->sorted.items, groups->sorted.count, sizeof(struct group),
			compare_groups, groups);
}

void groups_free(struct groups *groups)
{
	interner_free(&groups->distinct);
	vector_free(&groups->sorted);
}
