#pragma once

/* Gives a command the host's heap library, and moves what that writes to the outbox. */

#include "agent/scope.h"

struct heap;

/* Needs heap_free even when it fails. */
bool heap_open(struct heap **opened, const struct scope *scope, tw_Failure *failure);
/* In the command's process, once it has closed the agent's descriptors. */
void heap_preload(const struct heap *heap);
/* Once the mapped files are followed. */
void heap_start(const struct heap *heap);
void heap_stop(struct heap *heap);

/* The library cannot wake the agent, which looks more often the faster the rings fill. */
uint64_t heap_next_look(const struct heap *heap);
/* Notes how far the rings are written, and which processes have ended if `thorough`. */
void heap_look(struct heap *heap, bool thorough);
/* As far as heap_look saw. The stack filter must have learnt of the maps in between. */
void heap_send(struct heap *heap);
void heap_free(struct heap *heap);
