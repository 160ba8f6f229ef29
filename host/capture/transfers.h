#pragma once

/*
 * The questions that wait for a target's answers. They advance with the capture's loop, so neither
 * a long file nor a link that is down holds anything else up.
 */

#include "host/capture/session.h"

struct transfer {
	tw_Query query;
	bool whole;  /* goes on to the end of the file or directory */
	bool urgent; /* goes ahead of the others */
	/* Neither may run the capture's loop or start a transfer. */
	bool (*take)(void *context, const struct answer *answer, struct error *error);
	/* Called once, with NULL on success. The code is the target's errno, or ENOTCONN. */
	void (*end)(void *context, const struct error *failure);
	void *context;
};

/* After a reconnection it goes on where it was. It ends at once if the link is gone for good. */
void transfer_start(struct session *session, const struct transfer *transfer);
bool transfers_are_pending(const struct session *session);
/* Drops those with this context, without ending them. */
void transfers_cancel(struct session *session, const void *context);

/* For the capture's loop. */
void transfers_advance(struct session *session);
/* Shortens a wait to when the next question is due. */
int transfers_limit_wait(const struct session *session, int timeout_ms);
/* Once the link is closed. Ends those that remain. */
void transfers_free(struct session *session);
