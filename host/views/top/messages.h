#pragma once

#include "host/base/buffer.h"

/* Holds back what is written to stderr while the screen is in use. */
struct held_messages {
	int real_stderr;
	struct buffer text; /* only the latest part of a flood */
};

bool messages_hold(struct held_messages *held, struct error *error);
/* Copies the last line, if more has come since the call before. */
bool messages_latest(struct held_messages *held, char *line, size_t size);
/* Restores stderr, and writes them to it. */
void messages_release(struct held_messages *held);
