/*
 * Questions to a target. Each runs the capture's loop until it is answered, so recording goes on,
 * and asks again after a reconnection. A refusal sets error->code to the target's errno.
 */
#pragma once

#include "host/capture/session.h"

/* The caller frees the answer's data. */
bool session_ask(struct session *session, const tw_Query *query, struct answer *answer,
		 struct error *error);
/* Reads a whole file or directory, part by part. */
bool session_stream(struct session *session, const tw_Query *query,
		    bool (*take)(void *context, struct bytes part, struct error *error),
		    void *context, struct error *error);

/* These append. A directory's names each end in NUL. */
bool session_ask_about(struct session *session, const tw_Query *query, struct bytes data,
		       struct buffer *contents, struct error *error);
bool session_read(struct session *session, tw_Query_Root root, const char *path,
		  struct buffer *contents, struct error *error);
bool session_list(struct session *session, tw_Query_Root root, const char *path,
		  struct buffer *names, struct error *error);
/* A file that holds one decimal number, which may be negative. */
bool session_read_number(struct session *session, tw_Query_Root root, const char *path,
			 uint64_t *value);
/* Whether the counter can be opened, and really counts. error->code is 0 if it stands still. */
bool session_counter_ticks(struct session *session, const tw_PerfAttr *attr, struct error *error);
