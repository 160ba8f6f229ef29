#include "host/views/sql/needs.h"

static void add_once(text_list *list, const char *text)
{
	vector_for_each(known, list) {
		if (strcmp(*known, text) == 0)
			return;
	}
	vector_push(list, duplicate_text(text));
}

static sqlite3_value *literal_of(sqlite3_index_info *plan, int constraint)
{
	sqlite3_value *value = NULL;

	return sqlite3_vtab_rhs_value(plan, constraint, &value) == SQLITE_OK ? value : NULL;
}

/*
 * The NAME of `event = 'NAME'`, or NULL. Claiming the condition makes the planner ask again without
 * it, if it may not hold for all rows, as in the ON of an outer join.
 */
static const char *claim_event(const struct sql_table *table, sqlite3_index_info *plan)
{
	for (int i = 0; i < plan->nConstraint; i++) {
		const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
		sqlite3_value *value = literal_of(plan, i);

		if (!constraint->usable || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ ||
		    constraint->iColumn < 0 || table->columns[constraint->iColumn] != SQL_EVENT ||
		    !value || sqlite3_value_type(value) != SQLITE_TEXT ||
		    sqlite3_stricmp(sqlite3_vtab_collation(plan, i), "BINARY") != 0)
			continue;
		plan->aConstraintUsage[i].argvIndex = 1;
		return (const char *)sqlite3_value_text(value);
	}
	return NULL;
}

static bool is_bound(unsigned char operation)
{
	return operation == SQLITE_INDEX_CONSTRAINT_LT || operation == SQLITE_INDEX_CONSTRAINT_LE ||
	       operation == SQLITE_INDEX_CONSTRAINT_GT || operation == SQLITE_INDEX_CONSTRAINT_GE;
}

/* The columns that must equal something, and then one that must lie in a range. */
static void add_index(struct query_needs *needs, const struct sql_table *table,
		      sqlite3_index_info *plan)
{
	AUTO(buffer_free) struct buffer index = {0};
	uint64_t equal = 0;
	int ranged = -1;
	bool is_joined = false;

	for (int i = 0; i < plan->nConstraint; i++) {
		const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
		bool is_equal = constraint->op == SQLITE_INDEX_CONSTRAINT_EQ ||
				constraint->op == SQLITE_INDEX_CONSTRAINT_IS;
		bool varies = !literal_of(plan, i) && !sqlite3_vtab_in(plan, i, -1);

		if (constraint->iColumn < 0 || !(is_equal || is_bound(constraint->op)))
			continue;
		is_joined |= varies;
		if (is_equal)
			equal |= UINT64_C(1) << constraint->iColumn;
		else if (varies)
			ranged = constraint->iColumn;
	}
	if (!is_joined)
		return;
	buffer_printf(&index, "%s(", table->name);
	for (size_t i = 0; i < SQL_MAX_COLUMNS; i++) {
		if (equal >> i & 1)
			buffer_printf(&index, "%s,", sql_column_at(table, i)->name);
	}
	if (ranged >= 0)
		buffer_printf(&index, "%s,", sql_column_at(table, (size_t)ranged)->name);
	index.data[index.size - 1] = ')';
	add_once(&needs->indexes, buffer_text(&index));
}

void query_needs_add(struct query_needs *needs, enum sql_table_id table, sqlite3_index_info *plan)
{
	struct table_need *need = &needs->tables[table];
	const char *event = claim_event(&sql_tables[table], plan);

	need->is_read = true;
	need->columns |= plan->colUsed;
	need->all_events |= !event;
	for (size_t i = 0; i < SQL_MAX_COLUMNS; i++)
		needs->stacks |=
			plan->colUsed >> i & 1 && sql_tables[table].columns[i] == SQL_STACK;
	if (event)
		add_once(&need->events, event);
	add_index(needs, &sql_tables[table], plan);
}

unsigned query_needs_tables(const struct query_needs *needs)
{
	unsigned tables = 0;

	for (unsigned i = 0; i < SQL_TABLE_COUNT; i++)
		tables |= (unsigned)needs->tables[i].is_read << i;
	return tables;
}

void query_needs_free(struct query_needs *needs)
{
	for (size_t i = 0; i < SQL_TABLE_COUNT; i++) {
		vector_for_each(event, &needs->tables[i].events)
			free(*event);
		vector_free(&needs->tables[i].events);
	}
	vector_for_each(index, &needs->indexes)
		free(*index);
	vector_free(&needs->indexes);
}
