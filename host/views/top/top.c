#include "host/views/top/top.h"

#include <curses.h>

#include "host/analyses/profile/short_names.h"
#include "host/analyses/profile/weights.h"
#include "host/views/top/messages.h"
#include "host/views/top/screen.h"

#define KEY_POLL_INTERVAL (20 * MILLISECOND)

enum {
	KEY_ESCAPE = 27,
	KEY_DELETE = 127,
	KEY_REDRAW = '\f'
};

static void choose_row(struct top_state *state, ptrdiff_t row)
{
	ptrdiff_t count = (ptrdiff_t)state->rows.list.count;

	state->cursor = (size_t)MAX(MIN(row, count - 1), 0);
	state->chosen = state->cursor ? state->rows.list.items[state->cursor].label->plain : NULL;
}

static struct flat_rows rows_of_places(struct top_state *state, const struct recent_tree *tree)
{
	struct opened_function opened = {tree->measure->target, state->opened,
					 &state->recent.labels, &state->places,
					 state->choices->pruning.no_inline};
	struct flat_rows rows = place_weights_list(&tree->places, &opened);

	labels_shorten(&state->places, screen_name_width());
	return rows;
}

static struct flat_rows rows_of(struct top_state *state, const struct recent_tree *recent)
{
	struct labels *labels = &state->recent.labels;

	if (state->opened)
		return rows_of_places(state, recent);
	AUTO(stack_tree_free)
	struct stack_tree tree = stack_tree_prune(&recent->shown, labels, &state->choices->pruning);

	if (!state->callers_of)
		return stack_tree_flatten(&tree, labels, labels->key >= BY_THREAD);
	AUTO(stack_tree_free)
	struct stack_tree callers = stack_tree_reshape(
		&tree, labels,
		(struct reshaping){.callers_of = state->callers_of->name, .depth = 2});

	return stack_tree_flatten(&callers, labels, false);
}

static void list_rows(struct top_state *state)
{
	const struct recent *recent = &state->recent;
	const struct recent_tree *tree =
		recent->trees.count ? &recent->trees.items[state->measure] : NULL;
	size_t kept = 0, limit = state->choices->limit ?: SIZE_MAX;

	vector_free(&state->rows.list);
	if (tree && tree->shown.nodes.count) {
		state->rows = rows_of(state, tree);
		state->total = tree->shown.nodes.items[0].total.of[SIDE_NEW];
		flat_rows_sort(&state->rows, state->by_total || state->callers_of);
	}
	vector_for_each(row, &state->rows.list) {
		if (kept == limit || !row->total.of[SIDE_NEW] ||
		    (state->callers_of && row->label->plain == state->callers_of->plain) ||
		    !strcasestr(row->label->name, state->filter))
			continue;
		if (row->label->plain == state->chosen)
			state->cursor = kept;
		state->rows.list.items[kept++] = *row;
	}
	state->rows.list.count = kept;
	choose_row(state, (ptrdiff_t)state->cursor);
}

static void restart(struct top_state *state, enum profile_key key)
{
	vector_free(&state->rows.list);
	recent_restart(&state->recent, key);
	state->callers_of = state->opened = NULL;
	state->paused = false;
	choose_row(state, 0);
}

static void type_filter(struct top_state *state, int key)
{
	size_t length = strlen(state->filter);

	if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
		state->filter[length - (length > 0)] = '\0';
	} else if (key == '\n' || key == KEY_ENTER || key == KEY_ESCAPE) {
		state->filter[key == KEY_ESCAPE ? 0 : length] = '\0';
		state->typing = false;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(state->filter)) {
		state->filter[length] = (char)key;
		state->filter[length + 1] = '\0';
	}
}

static void move_cursor(struct top_state *state, int key)
{
	ptrdiff_t page = (ptrdiff_t)state->page, all = (ptrdiff_t)state->rows.list.count;
	const ptrdiff_t moves[][2] = {{KEY_UP, -1},	{KEY_DOWN, 1},	    {'k', -1},
				      {'j', 1},		{KEY_PPAGE, -page}, {KEY_NPAGE, page},
				      {KEY_HOME, -all}, {KEY_END, all}};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (moves[i][0] == key)
			choose_row(state, (ptrdiff_t)state->cursor + moves[i][1]);
	}
}

static void show_callers(struct top_state *state, const struct label *label)
{
	state->callers_of = label;
	state->opened = NULL;
	state->filter[0] = '\0';
	choose_row(state, 0);
}

/* Into its lines; once more, into its addresses, and back. */
static void open_function(struct top_state *state, const struct label *label)
{
	enum profile_key key = state->opened && state->places.key == BY_LINE ? BY_ADDRESS : BY_LINE;

	if (!state->opened && !(label && label->function))
		return;
	label = state->opened ?: label;
	vector_free(&state->rows.list);
	labels_free(&state->places);
	state->places = (struct labels){.key = key};
	show_callers(state, NULL);
	state->opened = label;
}

/* False if the key is none of those that choose frames and names. `label` may be NULL. */
static bool choose_frames(struct top_state *state, int key, const struct label *label)
{
	struct pruning *pruning = &state->choices->pruning;

	if (key == 'i')
		pruning->no_inline = !pruning->no_inline;
	else if (key == 'n')
		state->choices->full_names = !state->choices->full_names;
	else if (key == 'u')
		pruning_free(pruning);
	else if ((key == 'h' || key == 'F') && label)
		vector_push(key == 'h' ? &pruning->hide : &pruning->focus,
			    duplicate_text(label->name));
	else
		return false;
	return true;
}

/* False to quit. */
static bool press(struct top_state *state, int key)
{
	static const char by_keys[] = "flamtPc"; /* in the order of enum profile_key */
	enum profile_key by = state->recent.labels.key;
	const struct label *frame = state->rows.list.count && by < BY_THREAD && !state->opened
					    ? state->rows.list.items[state->cursor].label
					    : NULL;

	if (state->typing)
		type_filter(state, key);
	else if (key == 'q')
		return false;
	else if (key > 0 && key <= UCHAR_MAX && strchr(by_keys, key))
		restart(state, (enum profile_key)(strchr(by_keys, key) - by_keys));
	else if (key == 'z')
		restart(state, by);
	else if (key == 's')
		state->by_total = !state->by_total;
	else if (key == 'p' || key == ' ')
		state->paused = !state->paused;
	else if (key == 'e')
		state->measure = (state->measure + 1) % MAX(state->recent.trees.count, 1);
	else if (key == '/')
		state->typing = true;
	else if ((key == '\n' || key == KEY_ENTER) && frame)
		show_callers(state, frame);
	else if (key == 'o' || key == KEY_RIGHT)
		open_function(state, frame);
	else if (key == KEY_ESCAPE || key == KEY_LEFT)
		show_callers(state, NULL);
	else if (key == KEY_REDRAW)
		clearok(stdscr, true);
	else if (!choose_frames(state, key, frame))
		move_cursor(state, key);
	list_rows(state);
	return true;
}

struct top {
	struct top_options *options;
	struct top_state state;
	struct held_messages messages;
	uint64_t interval_began, polled_at;
};

/* True if a link has gone down or come back. */
static bool watch_links(struct top *top)
{
	struct top_state *state = &top->state;
	size_t count;
	struct target *const *targets = timeline_targets(state->timeline, &count);
	bool changed = false;

	state->link_is_down = false;
	for (size_t i = 0; i < count; i++) {
		struct target_load *load = vector_slot(&state->recent.targets, targets[i]->index);
		bool down = top->options->link_is_down(top->options->context, targets[i]);

		changed |= down != load->link_is_down;
		load->link_is_down = down;
		state->link_is_down |= down;
	}
	return changed;
}

/* False to quit. */
static bool attend_to_user(struct top *top, uint64_t now)
{
	struct top_state *state = &top->state;
	bool changed = watch_links(top) || !top->polled_at;

	top->polled_at = now;
	changed |= messages_latest(&top->messages, state->message, sizeof(state->message));
	if (now - top->interval_began >= top->options->interval) {
		recent_end_interval(&state->recent, now - top->interval_began, !state->paused);
		labels_shorten(&state->recent.labels, screen_name_width());
		top->interval_began = now;
		list_rows(state);
		changed = true;
	}
	for (int key; (key = getch()) != ERR; changed = true) {
		if (!press(state, key))
			return false;
	}
	if (changed)
		screen_draw(state);
	return true;
}

static void follow(struct top *top, struct analysis *analysis)
{
	weigher_attach(analysis, false, recent_add, &top->state.recent);
	while (analysis_step(analysis)) {
		uint64_t now = clock_now();

		if (now - top->polled_at >= KEY_POLL_INTERVAL && !attend_to_user(top, now))
			return;
	}
}

bool top_view(struct analysis *analysis, void *options, struct error *error)
{
	struct top top = {options, {.timeline = analysis->timeline}, .interval_began = clock_now()};

	if (!messages_hold(&top.messages, error))
		return false;
	bool opened = screen_open(error);

	if (opened) {
		top.state.choices = &top.options->rows;
		recent_restart(&top.state.recent, top.options->key);
		follow(&top, analysis);
		screen_close();
		vector_free(&top.state.rows.list);
		labels_free(&top.state.places);
		recent_free(&top.state.recent);
	}
	messages_release(&top.messages);
	return opened;
}
