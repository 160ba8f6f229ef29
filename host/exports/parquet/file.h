/* Writes one table as a Parquet file: plain values, compressed with zstd. */
#pragma once

#include "host/analyses/tables/rows.h"

struct parquet_file;

/* The output must outlive it. */
struct parquet_file *parquet_file_new(const struct sql_table *table, struct output *output);
/* Adds the current row. False once writing has failed. */
bool parquet_file_add(struct parquet_file *file, struct rows *rows);
/* Writes what is left, and frees it. */
void parquet_file_finish(struct parquet_file *file);
