#include "host/images/probe/statements.h"

#include "host/base/text.h"
#include "host/images/probe/copies.h"
#include "host/images/probe/functions.h"

enum {
	OTHER_FILE = UINT32_MAX,
	MAX_INTERLEAVED = 256, /* bytes of code */
};

struct row {
	uint64_t address;
	uint32_t line; /* or OTHER_FILE */
};

/* A row of the line table that starts a statement on a wanted line. */
struct statement {
	struct site site;
	const char *file;
	unsigned column;
	/*
	 * When GCC optimises, it marks a statement once for each time that it copied it, and other
	 * rows are no statements. Elsewhere, each return to the line looks like a new statement.
	 */
	bool is_marked;
	size_t row; /* among the search's, if it keeps this unit's */
};

struct search {
	const struct subject *subject;
	const struct place *place;
	VECTOR(struct statement) found;
	VECTOR(struct row) rows; /* of the units that have a statement and are not GCC's */
	const char *file;	 /* that the name fits */
	unsigned line_before, line_after;
	/* Of the unit that is being read. */
	VECTOR(const char *) wanted_files; /* by number */
	bool has_other_rows, keeps_rows;
	/* Of the function that was last looked into. */
	Dwarf_Die function;
	VECTOR(Dwarf_Die) copies;
};

static void free_search(struct search *search)
{
	vector_free(&search->found);
	vector_free(&search->rows);
	vector_free(&search->wanted_files);
	vector_free(&search->copies);
}

static void consider_row(void *context, const struct line_step *row)
{
	struct search *search = context;
	unsigned line = search->place->line;
	const char *file = row->file < search->wanted_files.count
				   ? search->wanted_files.items[row->file]
				   : NULL;

	search->has_other_rows |= !row->is_statement;
	if (search->keeps_rows)
		vector_push(
			&search->rows,
			(struct row){row->address, file || !row->line ? row->line : OTHER_FILE});
	if (!file || !row->is_statement || !row->line)
		return;
	if (!line || row->line == line)
		vector_push(&search->found,
			    (struct statement){
				    {.address = row->address, .view = row->view, .line = row->line},
				    file,
				    row->column,
				    false,
				    search->rows.count - 1});
	else if (row->line < line)
		search->line_before = MAX(search->line_before, row->line);
	else if (!search->line_after || row->line < search->line_after)
		search->line_after = row->line;
}

static void read_unit(struct search *search, Dwarf_Die *unit)
{
	struct line_table *lines = debug_info_lines(search->subject->source, unit->cu);
	const char *typed = search->place->file;
	size_t first = search->found.count, first_row = search->rows.count;

	search->wanted_files.count = 0;
	search->has_other_rows = false;
	search->keeps_rows = !is_compiled_by_gcc(unit);
	for (size_t i = 0; lines && i < line_table_file_count(lines); i++)
		if (strcmp(line_table_file_name(lines, i) ?: "", basename(typed)) == 0 &&
		    path_ends_in(line_table_file(lines, i), typed))
			search->file = *vector_slot(&search->wanted_files, i) =
				line_table_file(lines, i);
	if (search->wanted_files.count && dwarf_tag(unit) != DW_TAG_partial_unit)
		line_table_walk(lines, consider_row, search);
	if (search->found.count == first)
		search->rows.count = first_row;
	for (size_t i = first; i < search->found.count; i++)
		search->found.items[i].is_marked =
			search->has_other_rows && is_compiled_by_gcc(unit);
}

static void keep_copy(void *context, Dwarf_Die *copy, Dwarf_Die *real_function)
{
	struct search *search = context;

	if (real_function->addr == search->function.addr)
		vector_push(&search->copies, *copy);
}

/* 0 within the copy's code. A statement that needs no instruction may lie just outside it. */
static uint64_t distance_from(Dwarf_Die *copy, const struct site *site)
{
	uint64_t address = site->address, entry, nearest = UINT64_MAX;
	Dwarf_Addr base, start, end;
	unsigned view;

	if (copy_entry(copy, &entry, &view) && entry == address)
		return view <= site->view ? 0 : 2;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(copy, at, &base, &start, &end)) > 0;)
		nearest = MIN(nearest, address < start	? 2 * (start - address)
				       : address >= end ? 2 * (address - end) + 1
							: 0);
	return nearest;
}

/* The line belongs to the function that is defined last before it, or to a lambda in that. */
static void find_scope(struct search *search, struct statement *statement)
{
	const struct subject *subject = search->subject;
	struct site *site = &statement->site;
	uint64_t best_distance = UINT64_MAX;
	unsigned best_line = 0;

	site_describe_by_address(subject, site);
	if (!site->is_described)
		return;
	if (site->function.addr != search->function.addr) {
		search->function = site->function;
		search->copies.count = 0;
		vector_push(&search->copies, site->function);
		copies_walk(&search->function, keep_copy, search);
	}

	Dwarf_Die best = site->function;
	bool may_nest = !is_written_in_c(&best);

	vector_for_each(copy, &search->copies) {
		unsigned line = die_inherited_number(copy, DW_AT_decl_line);

		if (line > site->line || (line < best_line && !may_nest) ||
		    !path_ends_in(debug_info_declared_file(subject->source, copy),
				  basename(statement->file)))
			continue;

		uint64_t distance = distance_from(copy, site);

		if (line == best_line || may_nest
			    ? distance < best_distance ||
				      (distance == best_distance && line >= best_line)
			    : true) {
			best = *copy;
			best_line = line;
			best_distance = distance;
		}
	}
	site_describe(subject, site, &best, &search->function);
}

static int compare_in_scope(const void *left, const void *right)
{
	const struct statement *a = left, *b = right;

	return COMPARE(a->site.line, b->site.line)					?:
	       COMPARE((uintptr_t)a->site.scope.addr, (uintptr_t)b->site.scope.addr)	?:
	       (a->is_marked ? COMPARE(a->column, b->column) : 0)			?:
	       COMPARE(a->site.address, b->site.address)				?:
											  COMPARE(a->site.view, b->site.view);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return COMPARE(a->line, b->line) ?: COMPARE(a->address, b->address) ?: COMPARE(a->view, b->view);
}

/* Whether the statement's copy of the function has more code from these lines. */
static bool lines_recur(const struct search *search, const struct statement *statement,
			unsigned low, unsigned high)
{
	Dwarf_Die scope = statement->site.scope, function = statement->site.function;

	for (const struct row *row = &search->rows.items[statement->row];
	     row <= &vector_last(&search->rows) && dwarf_haspc(&function, row->address) > 0; row++)
		if (row->line >= low && row->line <= high && dwarf_haspc(&scope, row->address) > 0)
			return true;
	return false;
}

static bool are_of_one_copy(const struct statement *a, const struct statement *b)
{
	return a->site.line == b->site.line && a->site.scope.addr == b->site.scope.addr;
}

/*
 * clang may begin a line before the earlier ones have set their variables. Gives the row at which
 * it goes on once they are done. A loop's heading is not done, so its step is never passed.
 */
static const struct statement *past_earlier_lines(const struct search *search,
						  const struct statement *first)
{
	const struct statement *chosen = first;
	Dwarf_Die scope = first->site.scope;
	unsigned line = first->site.line, low = line, high = 0;

	if (!first->site.is_described || is_compiled_by_gcc(&scope) ||
	    first->row >= search->rows.count)
		return first;
	for (const struct statement *next = first + 1;
	     next <= &vector_last(&search->found) && are_of_one_copy(first, next) &&
	     next->site.address - first->site.address <= MAX_INTERLEAVED &&
	     next->row < search->rows.count;
	     next++) {
		bool was_interrupted = false;

		for (size_t at = next[-1].row; at < next->row; at++) {
			unsigned other = search->rows.items[at].line;

			if (!other || other == line)
				continue;
			if (other > line || other <= die_inherited_number(&scope, DW_AT_decl_line))
				return chosen;
			low = MIN(low, other);
			high = MAX(high, other);
			was_interrupted = true;
		}
		if (was_interrupted && !lines_recur(search, next, low, high))
			chosen = next;
	}
	return chosen;
}

/* In each copy of the function, the line's first statement. */
static void choose_sites(struct search *search, site_list *sites)
{
	const struct statement *first = NULL;
	size_t kept = 0;

	vector_sort(&search->found, compare_in_scope);
	vector_for_each(statement, &search->found) {
		if (!first || !are_of_one_copy(first, statement)) {
			first = statement;
			vector_push(sites, past_earlier_lines(search, first)->site);
		} else if (first->is_marked && statement->column == first->column) {
			vector_push(sites, statement->site);
		}
	}
	vector_sort(sites, compare_sites);
	vector_for_each(site, sites) {
		if (kept && sites->items[kept - 1].address == site->address &&
		    sites->items[kept - 1].line == site->line)
			continue;
		site->name = arena_printf(search->subject->arena, "%s:%u",
					  basename(search->place->file), site->line);
		site_set_symbol(site, symbols_at(search->subject->symbols, site->address));
		site->is_entry &= !site->is_inlined;
		sites->items[kept++] = *site;
	}
	sites->count = kept;
}

/* The function whose heading or opening brace all the sites lie on, or NULL. */
static const char *opened_function(site_list *sites)
{
	vector_for_each(site, sites) {
		if (!site->source || strcmp(site->source, sites->items[0].source) != 0 ||
		    !((site->is_entry && !site->view) ||
		      site->line == die_inherited_number(&site->scope, DW_AT_decl_line)))
			return NULL;
	}
	return debug_info_function_name(&sites->items[0].scope);
}

/* Such lines have rows in only some of a function's copies. */
static void widen_to_function(const struct search *search, site_list *sites)
{
	struct place place = {.file = search->place->file, .function = opened_function(sites)};
	AUTO(site_list_free) site_list entries = {0};
	struct error ignored;

	place.text = place.function;
	if (!place.function || !functions_find(search->subject, &place, &entries, &ignored))
		return;
	vector_for_each(entry, &entries)
		entry->name = sites->items[0].name;
	sites->count = 0;
	vector_for_each(entry, &entries)
		vector_push(sites, *entry);
}

static bool fail_no_code(const struct search *search, struct error *error)
{
	const struct subject *subject = search->subject;
	const struct place *place = search->place;
	unsigned before = search->line_before, after = search->line_after;

	if (!before && !after)
		return fail(error, "no code of %s comes from a file named %s%s", subject->name,
			    place->file,
			    subject->is_kernel && !subject->module
				    ? "; for a module's, write MODULE:FILE:LINE"
				    : "; check the name, and that it was compiled with -g");
	return fail(error, "no statement starts on line %u of %s; the nearest %s", place->line,
		    search->file,
		    before && after
			    ? arena_printf(subject->arena, "are on %u and %u", before, after)
			    : arena_printf(subject->arena, "is on %u", before + after));
}

/* Units spell one header's path in different ways, but agree on the function that holds a line. */
static bool check_one_file(struct search *search, struct error *error)
{
	struct statement *first = search->found.items;

	vector_for_each(statement, &search->found) {
		if (strcmp(statement->file, first->file) != 0 && first->site.source &&
		    statement->site.source &&
		    strcmp(basename(statement->site.source), basename(first->site.source)) != 0)
			return fail(error, "%s could be %s or %s; give more of its path",
				    search->place->file, first->file, statement->file);
	}
	return true;
}

bool statements_find(const struct subject *subject, const struct place *place, site_list *sites,
		     struct error *error)
{
	AUTO(free_search) struct search search = {.subject = subject, .place = place};
	Dwarf_Die unit;

	if (!subject->source)
		return fail(error, "a line needs the debug information of %s; %s", subject->name,
			    subject_debug_advice(subject));
	for (Dwarf_Off at = 0; debug_info_next_unit(subject->source, &at, &unit);)
		read_unit(&search, &unit);
	if (!search.found.count)
		return fail_no_code(&search, error);
	vector_for_each(statement, &search.found)
		find_scope(&search, statement);
	if (place->line && !check_one_file(&search, error))
		return false;
	choose_sites(&search, sites);
	if (place->line)
		widen_to_function(&search, sites);
	return true;
}
