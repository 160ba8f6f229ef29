#include "host/views/top/screen.h"

#include <curses.h>
#include <inttypes.h>
#include <locale.h>
#include <wchar.h>

#include "host/views/table.h"

enum {
	PAIR_ALARM = 1,
	PAIR_LOAD,
	PAIR_KERNEL,
	PAIR_TITLE,
	WIDE_CPU_CELL = 38,
	NARROW_CPU_CELL = 11,
	MODULE_WIDTH = 22,
	NUMBERS_WIDTH = 18,
	HOT_PERCENT = 5,
	ESCAPE_DELAY_MS = 50
};

static SCREEN *screen;

bool screen_open(struct error *error)
{
	(void)setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return fail(error,
			    "cannot drive this terminal; set TERM to its type, such as xterm");
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (terminal_wants_colour(STDOUT_FILENO) && start_color() == OK) {
		use_default_colors();
		init_pair(PAIR_ALARM, COLOR_RED, -1);
		init_pair(PAIR_LOAD, COLOR_GREEN, -1);
		init_pair(PAIR_KERNEL, COLOR_YELLOW, -1);
		init_pair(PAIR_TITLE, COLOR_CYAN, -1);
	}
	return true;
}

void screen_close(void)
{
	endwin();
	delscreen(screen);
}

size_t screen_name_width(void)
{
	return (size_t)MAX(COLS - NUMBERS_WIDTH - MODULE_WIDTH - 1, 0);
}

/* Adds printable text, as much as fits before the column `end`. */
static void put_until(int end, attr_t attributes, const char *text)
{
	struct buffer printable = {0};
	int room = MIN(end, COLS - 1) - getcurx(stdscr);

	text_add_printable_string(&printable, text);
	attron(attributes);
	for (const char *at = buffer_text(&printable); *at;) {
		wchar_t character;
		int size = mbtowc(&character, at, strlen(at));
		int width = size > 0 ? wcwidth(character) : -1;

		room -= width < 0 ? 1 : width;
		if (room < 0)
			break;
		addnstr(width < 0 ? "?" : at, width < 0 ? 1 : size);
		at += MAX(size, 1);
	}
	attroff(attributes);
	buffer_free(&printable);
}

#define PUT(attributes, ...)                                                                       \
	do {                                                                                       \
		AUTO_FREE char *text_ = format_text(__VA_ARGS__);                                  \
		put_until(COLS, attributes, text_);                                                \
	} while (0)

static void draw_losses(struct target *const *targets, size_t count)
{
	uint64_t lost = 0, uncounted = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t cause = 0; cause < ARRAY_SIZE(targets[i]->losses); cause++) {
			lost += targets[i]->losses[cause].count;
			uncounted += targets[i]->losses[cause].uncounted;
		}
	}
	PUT(lost || uncounted ? A_BOLD | COLOR_PAIR(PAIR_ALARM) : A_NORMAL, "  lost %" PRIu64 "%s",
	    lost, uncounted ? "+" : "");
}

static void draw_title(const struct top_state *state, struct target *const *targets, size_t count)
{
	const struct recent *recent = &state->recent;
	const struct measure *measure =
		recent->trees.count ? recent->trees.items[state->measure].measure : NULL;

	move(0, 0);
	PUT(A_BOLD | COLOR_PAIR(PAIR_TITLE), "tracewire top");
	if (state->link_is_down)
		PUT(A_BOLD | COLOR_PAIR(PAIR_ALARM), "  LINK DOWN, reconnecting");
	if (state->paused)
		PUT(A_BOLD, "  PAUSED");
	if (measure)
		PUT(A_BOLD, "  %s: %s", measure->target->name, measure->name);
	PUT(A_NORMAL, "  %.0f samples/s", recent->samples_per_second);
	draw_losses(targets, count);
	if (measure && measure->stacks)
		PUT(A_NORMAL, "  %.1f%% incomplete",
		    percent_of(measure->incomplete, measure->stacks));
}

static void draw_cpu(int number, const struct target_load *target, int width)
{
	const struct cpu_load *cpu = target && (size_t)number < target->cpus.count
					     ? &target->cpus.items[number]
					     : &(struct cpu_load){0};
	int bar = width - NARROW_CPU_CELL - 3;

	PUT(COLOR_PAIR(PAIR_TITLE), "%4d ", number);
	if (target && target->cpus.count && !target->clock) {
		PUT(A_NORMAL, "%.0f/s", cpu->samples_per_second);
		return;
	}
	if (bar > 0) {
		PUT(A_NORMAL, "[");
		for (int i = 0; i < bar; i++)
			PUT(COLOR_PAIR(PAIR_LOAD), i + 0.5 < cpu->load * bar ? "|" : " ");
		PUT(A_NORMAL, "] ");
	}
	PUT(A_NORMAL, "%3.0f%%", cpu->load * 100);
}

/* Returns the line after the last one used, which is at most `end`. */
static int draw_cpus(const struct recent *recent, const struct target *target, int line, int end)
{
	const struct target_load *load = target->index < recent->targets.count
						 ? &recent->targets.items[target->index]
						 : NULL;
	int online = 0, drawn = 0;

	for (int cpu = 0; cpu < target->cpu_count; cpu++)
		online += target->cpus[cpu].online;
	int width = online <= COLS / WIDE_CPU_CELL * (end - line) ? WIDE_CPU_CELL : NARROW_CPU_CELL;
	int across = MAX(COLS / width, 1), room = across * (end - line);

	for (int cpu = 0; cpu < target->cpu_count && drawn < room; cpu++) {
		if (!target->cpus[cpu].online)
			continue;
		move(line + drawn / across, drawn % across * width);
		if (++drawn == room && online > room)
			PUT(A_DIM, " +%d more", online - room + 1);
		else
			draw_cpu(cpu, load, width);
	}
	return line + (drawn + across - 1) / across;
}

/* Draws the cells that were added since the last call. */
static void put_cells(struct table *table, attr_t attributes)
{
	put_until(COLS, attributes, buffer_text(table->out));
	table->out->size = 0;
}

static const char *name_of(const struct top_state *state, const struct label *label)
{
	return state->choices->full_names ? label->name : label->short_name;
}

static void draw_choices(const struct top_state *state)
{
	const struct pruning *pruning = &state->choices->pruning;

	if (pruning->no_inline)
		PUT(A_DIM, "  no inlining");
	if (state->opened)
		return;
	if (pruning->hide.count)
		PUT(A_DIM, "  %zu hidden", pruning->hide.count);
	if (pruning->focus.count)
		PUT(A_DIM, "  focus on %s%s", pruning->focus.items[0],
		    pruning->focus.count > 1 ? " and others" : "");
}

static const char *last_heading(const struct top_state *state)
{
	if (state->opened)
		return state->places.key == BY_LINE ? "LINES OF " : "ADDRESSES OF ";
	return state->callers_of ? "CALLERS OF " : profile_key_heading(state->recent.labels.key);
}

static void draw_row(const struct top_state *state, struct table table, const struct flat_row *row,
		     int line)
{
	const struct label *label = row->label;
	double self = percent_of(row->self.of[SIDE_NEW], state->total);
	bool has_modules = state->recent.labels.key < BY_MODULE && COLS >= 3 * MODULE_WIDTH;
	int name_end = has_modules ? COLS - MODULE_WIDTH : COLS;

	move(line, 0);
	if (state->callers_of)
		table_text(&table, "");
	else
		table_percent(&table, row->self.of[SIDE_NEW], state->total);
	put_cells(&table,
		  self >= HOT_PERCENT && !state->callers_of ? COLOR_PAIR(PAIR_ALARM) : A_NORMAL);
	table_percent(&table, row->total.of[SIDE_NEW], state->total);
	table_open_cell(&table);
	put_cells(&table, A_NORMAL);
	put_until(name_end - 1, label->kernel ? COLOR_PAIR(PAIR_KERNEL) : A_NORMAL,
		  name_of(state, label));
	put_until(name_end - 1, A_DIM, label->inlined ? " (inlined)" : "");
	if (has_modules) {
		move(line, name_end);
		put_until(COLS, A_DIM, label_module_name(label));
	}
}

static void draw_table(struct top_state *state, int line)
{
	const struct column columns[] = {
		{state->callers_of ? "" : "SELF", .width = 8},
		{"TOTAL", .width = 8, .gap = 2},
		{last_heading(state), .left = true},
	};
	AUTO(buffer_free) struct buffer cells = {0};
	struct table headings = TABLE(&cells, columns, 0);
	size_t page = state->page = (size_t)MAX(LINES - 3 - line, 1);

	state->first_row = MIN(state->first_row, state->cursor);
	if (state->cursor >= state->first_row + page)
		state->first_row = state->cursor + 1 - page;
	move(line, 0);
	table_add_headings(&headings);
	put_cells(&headings, A_BOLD);
	if (state->opened || state->callers_of)
		put_until(COLS, A_BOLD, name_of(state, state->opened ?: state->callers_of));
	if (*state->filter && !state->typing)
		PUT(A_BOLD, " matching '%s'", state->filter);
	draw_choices(state);
	for (size_t at = state->first_row;
	     at < MIN(state->rows.list.count, state->first_row + page); at++) {
		draw_row(state, TABLE(&cells, columns, 0), &state->rows.list.items[at], ++line);
		if (at == state->cursor)
			mvchgat(line, 0, -1, A_REVERSE, 0, NULL);
	}
}

static void draw_footer(const struct top_state *state)
{
	move(LINES - 2, 0);
	clrtobot();
	put_until(COLS, A_BOLD, state->message);
	move(LINES - 1, 0);
	if (state->typing)
		PUT(A_BOLD, "Filter: %s_", state->filter);
	else
		PUT(A_DIM,
		    "q quit  Enter callers  o open  f/l/a/m/t/P/c by  s sort  / filter  h hide  "
		    "F focus  u undo  i inlining  n names  e event  p pause  z zero");
}

void screen_draw(struct top_state *state)
{
	size_t count;
	struct target *const *targets = timeline_targets(state->timeline, &count);
	int line = 1, end = MAX(LINES / 3, 2);

	erase();
	draw_title(state, targets, count);
	for (size_t i = 0; i < count && line < end; i++) {
		if (count > 1) {
			move(line++, 0);
			put_until(COLS, A_BOLD, targets[i]->name);
			if (i < state->recent.targets.count &&
			    state->recent.targets.items[i].link_is_down)
				PUT(A_BOLD | COLOR_PAIR(PAIR_ALARM), "  link down");
		}
		line = draw_cpus(&state->recent, targets[i], line,
				 line + MAX((end - line) / (int)(count - i), 1));
	}
	draw_table(state, line + 1);
	if (LINES > 4)
		draw_footer(state);
	refresh();
}
