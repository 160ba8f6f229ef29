/* Writes the tables of `sql` as a folder of Parquet files. */
#include "host/exports/export.h"

#include <sys/stat.h>

#include "host/exports/parquet/file.h"

static void write_tables(struct analysis *analysis, struct output *outputs)
{
	struct rows *rows = rows_attach(analysis, SQL_ALL_TABLES, true);
	struct parquet_file *files[SQL_TABLE_COUNT];
	enum sql_table_id table;

	for (size_t i = 0; i < SQL_TABLE_COUNT; i++)
		files[i] = parquet_file_new(&sql_tables[i], &outputs[i]);
	while (rows_next(rows, &table) && parquet_file_add(files[table], rows))
		continue;
	for (size_t i = 0; i < SQL_TABLE_COUNT; i++)
		parquet_file_finish(files[i]);
}

static bool write_folder(struct analysis *analysis, const struct export_options *options,
			 struct error *error)
{
	struct output outputs[SQL_TABLE_COUNT];
	char *paths[SQL_TABLE_COUNT] = {0};
	size_t opened = 0;

	if (mkdir(options->folder, 0777) != 0 && errno != EEXIST)
		return fail_errno(error, "cannot create the folder %s", options->folder);
	for (; opened < SQL_TABLE_COUNT; opened++) {
		paths[opened] =
			format_text("%s/%s.parquet", options->folder, sql_tables[opened].name);
		if (!output_open(&outputs[opened], paths[opened], error))
			break;
	}
	bool good = opened == SQL_TABLE_COUNT;

	if (good)
		write_tables(analysis, outputs);
	for (size_t i = 0; i < opened; i++) {
		output_abandon(&outputs[i]);
		good &= output_close(&outputs[i], good ? error : &(struct error){0});
	}
	for (size_t i = 0; i < SQL_TABLE_COUNT; i++)
		free(paths[i]);
	return good;
}

const struct exporter export_parquet = {
	"parquet", "the tables of `sql`, as a folder of files for Spark or DuckDB", write_folder};
