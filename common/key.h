#pragma once

/* The pre-shared key: making, reading and wiping it. */

#include <stdint.h>

#include "common/error.h"

enum {
	KEY_SIZE = 32,
	KEY_TEXT_SIZE = 2 * KEY_SIZE + 1
};

struct key {
	uint8_t bytes[KEY_SIZE];
};

bool key_generate(struct key *key, struct error *error);
/* Takes either letter case, white space and a byte-order mark. */
bool key_parse(struct key *key, const char *text, struct error *error);
bool key_load(struct key *key, const char *path, struct error *error);
void key_format(const struct key *key, char text[KEY_TEXT_SIZE]);
/*
 * Clears the stack below the caller. A key that was left there would show through the unused parts
 * of later frames, and so reach the stack dumps of a recording.
 */
void key_wipe_stack(void);
