/*
 * Answers a query on a recording's tables, in one pass. A query that scans one table once gets its
 * rows as they are read. For any other, the columns that it uses first go to a temporary file.
 */
#pragma once

#include "host/views/sql/results.h"

struct sql_options {
	const char *query;
	enum results_format format;
};

/* settings: struct sql_options. */
bool sql_view(struct analysis *analysis, void *settings, struct error *error);
