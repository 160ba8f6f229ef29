/* Lets a capture be read as a source while it records. */
#pragma once

#include "host/capture/capture.h"
#include "host/sources/source.h"

/*
 * The frames of a started capture, which must outlive the source. It runs the capture's loop
 * while it is read, and gives SOURCE_IDLE at least every 100 ms that nothing comes. Of
 * several targets, one that keeps the others waiting for about two seconds is declared behind.
 */
struct source *live_source_new(struct capture *capture);
/* The frames of one session, as target 0. It never waits: its reader runs the loop. */
struct source *session_source_new(struct session *session);
