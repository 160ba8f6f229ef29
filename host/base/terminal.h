/* Colours, the pager and the progress bar. */
#pragma once

#include "host/base/buffer.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_BLUE,
	STYLE_MAGENTA,
	STYLE_CYAN
};

/* A terminal that understands escape sequences, unless NO_COLOR is set. */
bool terminal_wants_colour(int fd);
/* Sets the style of what follows. Adds nothing without `colour`. */
void style_add(struct buffer *out, bool colour, enum style style);

/*
 * Call just before the first write to a stdout that is a terminal. Gives the descriptor to write
 * to: the pager's, or stdout if the user wants none.
 */
int pager_open(void);
/* Closes that descriptor and waits for the user to quit. Does nothing without a pager. */
void pager_close(void);

/*
 * Draws a bar on stderr, if that is a terminal and a second has passed since the first call.
 * Reads the clock, so call it once in some thousand records. A total of 0 means not known.
 */
void progress_show(const char *label, uint64_t done, uint64_t total);
/* Makes room for a message; the next progress_show draws the bar again. */
void progress_erase(void);
/* Erases the bar for good, since results are about to reach the terminal. */
void progress_end(void);
