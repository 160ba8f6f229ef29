/* What a query needs of the tables, as SQLite's planner tells it while it prepares the query. */
#pragma once

#include "host/views/sql/database.h"

/* All zero is empty. */
struct query_needs {
	struct table_need tables[SQL_TABLE_COUNT];
	bool stacks;
	text_list indexes; /* such as "frames(stack)": those that its joins could use */
};

/* Takes one of the ways in which the planner thinks of reading the table. */
void query_needs_add(struct query_needs *needs, enum sql_table_id table, sqlite3_index_info *plan);
/* The tables that are read, as bits. */
unsigned query_needs_tables(const struct query_needs *needs);
void query_needs_free(struct query_needs *needs);
