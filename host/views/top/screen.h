/* Draws `top` with ncurses. */
#pragma once

#include "host/views/profile/rows.h"
#include "host/views/top/recent.h"

/* What the user has chosen, and the rows that follow from it. */
struct top_state {
	struct recent recent;
	struct timeline *timeline;
	size_t measure;
	bool by_total, paused, link_is_down, typing;
	char filter[64];
	const struct label *callers_of,
		*chosen;	    /* the cursor follows its row through a new order */
	const struct label *opened; /* the rows are the places in this function */
	struct labels places;	    /* of those rows */
	struct row_options *choices;
	struct flat_rows rows;
	uint64_t total;
	size_t cursor, first_row, page;
	char message[256];
};

bool screen_open(struct error *error);
/* What a row leaves for a function's name. */
size_t screen_name_width(void);
void screen_draw(struct top_state *state);
void screen_close(void);
