/* Writes the tables of `sql` as an SQLite database. */
#include <fcntl.h>

#include "host/base/files.h"
#include "host/exports/export.h"
#include "host/views/sql/database.h"

static bool fail_temporary(struct error *error)
{
	return fail_errno(error, "cannot keep the database in %s (TMPDIR picks the folder)",
			  temporary_directory());
}

/* SQLite opens a file only by its name, which is then removed. */
static bool fill_file(struct analysis *analysis, const char *path, struct error *error)
{
	AUTO_DATABASE sqlite3 *database = database_open(path, error);

	unlink(path);
	return database &&
	       database_fill(database, rows_attach(analysis, SQL_ALL_TABLES, true), NULL, error) &&
	       database_run(database, "CREATE INDEX frames_by_stack ON frames(stack, depth)",
			    error);
}

static bool write_database(struct analysis *analysis, const struct export_options *options,
			   struct error *error)
{
	AUTO_FREE char *path = format_text("%s/tracewire-XXXXXX", temporary_directory());
	AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
	uint8_t chunk[64 * KIB];
	ssize_t count;

	(void)options;
	if (fd < 0)
		return fail_temporary(error);
	if (!fill_file(analysis, path, error))
		return false;
	do
		count = read(fd, chunk, sizeof(chunk));
	while (count > 0 && output_write(analysis->output, (struct bytes){chunk, (size_t)count}));
	return count >= 0 || fail_temporary(error);
}

const struct exporter export_sqlite = {"sqlite", "the tables of `sql`, as an SQLite database",
				       write_database};
