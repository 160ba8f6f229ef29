/*
 * What a later file of a series must repeat to open alone: formats, symbols, names and maps. It is
 * kept on disk, and forgets the processes that have ended.
 */
#pragma once

#include "host/layouts/twr_writer.h"

struct preamble;

/* Its nameless file lies in the same directory as `neighbour`. */
struct preamble *preamble_new(const char *neighbour, struct error *error);
/* Keeps the frame's lasting part, if it has one, and gives it. That is valid until the next call.
 */
bool preamble_add(struct preamble *preamble, const struct frame *frame, struct frame *lasting);
bool preamble_write(struct preamble *preamble, struct twr_writer *writer, struct error *error);
void preamble_free(struct preamble *preamble);
