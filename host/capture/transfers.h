/*
 * The questions that wait for a target's answers. They advance with the capture's loop, so neither
 * a long file nor a link that is down holds anything else up.
 */
#pragma once

#include "host/capture/link/channel.h"

struct answer {
	tw_Answer about;
	struct buffer data;
};

struct transfer {
	tw_Query query;
	struct bytes data; /* of the query; it must last */
	bool whole;	   /* goes on to the end of the file or directory */
	bool urgent;	   /* goes ahead of the others */
	/* Neither may run the capture's loop or start a transfer. */
	bool (*take)(void *context, const struct answer *answer, struct error *error);
	/* Called once, with NULL on success. The code is the target's errno, or ENOTCONN. */
	void (*end)(void *context, const struct error *failure);
	void *context;
};

/* Of one target. Only the first transfer asks, and its query's offset follows what it has got. */
struct transfers {
	VECTOR(struct transfer) waiting;
	VECTOR(struct answer) answers; /* that have come since the last advance */
	uint32_t last_id;
	unsigned unanswered;
	bool asking; /* else the answers on their way are of no use to the first */
	uint64_t asked_at, rest_until;
};

void transfers_add(struct transfers *queue, const struct transfer *transfer);
/* Drops those with this context, without ending them. */
void transfers_cancel(struct transfers *queue, const void *context);
void transfers_note_answer(struct transfers *queue, const tw_Answer *about, struct bytes data);
/* The link is lost, and with it the questions on their way. They are asked again on the next. */
void transfers_forget_questions(struct transfers *queue);
/* Hands out the answers and asks on, with pauses if the target records. */
void transfers_advance(struct transfers *queue, struct channel *channel, bool recording);
/* Shortens a wait to when the next question is due. */
int transfers_limit_wait(const struct transfers *queue, const struct channel *channel,
			 int timeout_ms);
/* Once the channel is closed. Ends those that remain. */
void transfers_free(struct transfers *queue, struct channel *channel);

static inline bool transfers_are_pending(const struct transfers *queue)
{
	return queue->waiting.count;
}
