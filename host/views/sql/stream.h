/* The tables as virtual ones, whose rows go straight from the pass to the query. */
#pragma once

#include "host/views/sql/needs.h"

/* It must outlive the database. */
struct stream_tables {
	struct query_needs needs; /* of the statements that have been prepared */
	struct rows *rows;	  /* set it before a statement runs; one scan uses it up */
};

bool stream_tables_create(struct stream_tables *tables, sqlite3 *database, struct error *error);
/* Whether the query is sure to scan only one of these tables, and that only once. */
bool stream_tables_suffice(sqlite3 *database, const char *query);
