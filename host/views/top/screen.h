/* Draws `top` with ncurses. */
#pragma once

#include "host/views/top/recent.h"

/* What the user has chosen, and the rows that follow from it. */
struct top_state {
	struct recent recent;
	struct timeline *timeline;
	size_t measure;
	bool by_total, paused, link_is_down, typing;
	char filter[64];
	const struct label *callers_of,
		*chosen; /* the cursor follows its row through a new order */
	struct flat_rows rows;
	uint64_t total;
	size_t cursor, first_row, page;
	char message[256];
};

bool screen_open(struct error *error);
void screen_draw(struct top_state *state);
void screen_close(void);
