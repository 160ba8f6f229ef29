/* Holds back what is written to stderr while `top` has the screen. */
#pragma once

#include "host/base/buffer.h"

struct held_messages {
	int real_stderr;
	struct buffer text; /* only the end, if there was much */
};

bool messages_hold(struct held_messages *held, struct error *error);
/* Copies the last line, if more has come since the call before. */
bool messages_latest(struct held_messages *held, char *line, size_t size);
/* Restores stderr, and writes them to it. */
void messages_release(struct held_messages *held);
