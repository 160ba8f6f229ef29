/* Parses a command line, and prints --help, from tables of options. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* One row serves both parsing and --help. A table ends with an all-zero row. */
struct option_row {
	const char *name;  /* without dashes; NULL if it has only a letter */
	char letter;	   /* or 0 */
	const char *value; /* its name in the help; NULL for a flag; "[=N]" if it may be left out */
	const char *help;
	/* Gets the table's `settings` plus `offset`. Options are applied in the order given. */
	bool (*apply)(void *setting, const char *value, struct error *error);
	size_t offset;
};

struct option_table {
	const char *title;
	const struct option_row *rows;
	void *settings;
};

struct usage {
	const char *synopsis, *description, *examples;
	const struct option_table *tables; /* ends with an all-zero table */
};

struct operands {
	char **words; /* ends with NULL */
	int count;
};

/* Collects the words that are no options, and all after "--". --help prints and exits with 0. */
bool options_parse(const struct usage *usage, int argc, char **argv, struct operands *operands,
		   struct error *error);

/* Appliers, by the type of the setting. */
bool option_flag(void *setting, const char *value, struct error *error);  /* bool */
bool option_text(void *setting, const char *value, struct error *error);  /* const char * */
bool option_count(void *setting, const char *value, struct error *error); /* unsigned, above 0 */
bool option_size(void *setting, const char *value, struct error *error);  /* uint64_t: 64K, 2M */
bool option_duration(void *setting, const char *value,
		     struct error *error); /* uint64_t ns: 1.5, 30ms */
/* uint64_t ns: milliseconds, or a duration with its unit. */
bool option_milliseconds(void *setting, const char *value, struct error *error);

/* const char *: a file that the command reads, and that no output may therefore replace. */
bool option_input_file(void *setting, const char *value, struct error *error);
bool option_jsonl(void *setting, const char *value, struct error *error); /* bool: text or jsonl */
/* For an applier whose value is one of some words. `choices` ends with NULL. */
bool option_choice(const char *value, const char *const *choices, unsigned *index,
		   struct error *error);
bool option_either(const char *value, const char *first, const char *second, bool *is_second,
		   struct error *error);
