/* Prints the rows that a statement gives: as a table, as JSON lines or as CSV. */
#pragma once

#include "host/base/output.h"
#include "host/views/sql/database.h"

enum results_format {
	RESULTS_TEXT,
	RESULTS_JSONL,
	RESULTS_CSV
};

bool results_print(sqlite3_stmt *statement, enum results_format format, struct output *output,
		   struct error *error);
