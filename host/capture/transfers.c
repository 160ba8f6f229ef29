#include "host/capture/transfers.h"

#include "host/capture/capture.h"

enum {
	MAX_OUTSTANDING = 4
};

#define LONGEST_REST (200 * MILLISECOND)

/* Of one target. Only the first transfer asks, and its query's offset follows what it has got. */
struct transfer_queue {
	VECTOR(struct transfer) waiting;
	bool asking; /* else the answers on their way are of no use to the first */
	uint64_t asked_at, rest_until;
};

static struct transfer_queue *queue_of(const struct session *session)
{
	return map_get(&session->capture->transfers, (uintptr_t)session);
}

static void end_first(struct transfer_queue *queue, const struct error *failure)
{
	struct transfer first = queue->waiting.items[0];

	memmove(queue->waiting.items, queue->waiting.items + 1,
		--queue->waiting.count * sizeof(first));
	queue->asking = false;
	first.end(first.context, failure);
}

static bool check_answer(const tw_Query *query, const struct answer *answer, struct error *error)
{
	if (!answer->about.error)
		return true;
	errno = answer->about.error;
	return fail_errno(error, "cannot read %s%s on the target",
			  query->root == tw_Query_Root_ROOT_TRACEFS ? "tracefs/" : "",
			  query->root == tw_Query_Root_ROOT_MAPPED_FILE ? "it" : query->path);
}

static void take_answer(const struct session *session, struct transfer_queue *queue,
			const struct answer *answer)
{
	struct transfer *first = &queue->waiting.items[0];
	uint64_t now = clock_now();
	struct error error = {0};

	/* An agent has one thread, so answers without a pause would keep it from its buffers. */
	if (session->state == SESSION_RECORDING && answer->about.more)
		queue->rest_until = now + MIN(now - queue->asked_at, LONGEST_REST);
	first->query.offset += answer->data.size;
	/* What was asked ahead assumed a full part. */
	queue->asking = answer->data.size == QUERY_MAX_SIZE;
	if (!check_answer(&first->query, answer, &error) ||
	    !first->take(first->context, answer, &error))
		end_first(queue, &error);
	else if (!first->whole || !answer->about.more || !answer->data.size)
		end_first(queue, NULL);
}

/* Asks ahead once a file has proved long, so that a distant target is not waited for each time. */
static void ask(struct session *session, struct transfer_queue *queue)
{
	const struct transfer *first = &queue->waiting.items[0];
	bool may_hurry = first->whole && first->query.offset &&
			 first->query.kind == tw_Query_Kind_READ &&
			 session->state != SESSION_RECORDING;

	/* The agent takes only so many questions at once, so useless ones are waited out. */
	if (session->unanswered && !queue->asking)
		return;
	while (session->unanswered < (may_hurry ? MAX_OUTSTANDING : 1)) {
		tw_Message message = {.which_body = tw_Message_query_tag, .query = first->query};

		message.query.id = ++session->last_asked;
		message.query.offset += (uint64_t)session->unanswered++ * QUERY_MAX_SIZE;
		queue->asking = true;
		queue->asked_at = clock_now();
		session_send(session, &message, NO_BYTES);
	}
}

void transfers_advance(struct session *session)
{
	struct transfer_queue *queue = queue_of(session);

	if (!queue)
		return;
	vector_for_each(answer, &session->answers) {
		if (queue->asking)
			take_answer(session, queue, answer);
		buffer_free(&answer->data);
	}
	session->answers.count = 0;
	while (queue->waiting.count && session->link_state == LINK_GONE) {
		struct error lost;

		fail(&lost, "the link was lost");
		lost.code = ENOTCONN;
		end_first(queue, &lost);
	}
	if (queue->waiting.count && session->link_state == LINK_UP &&
	    clock_now() >= queue->rest_until)
		ask(session, queue);
}

void transfer_start(struct session *session, const struct transfer *transfer)
{
	if (!queue_of(session))
		map_put(&session->capture->transfers, (uintptr_t)session,
			NEW(struct transfer_queue));
	struct transfer_queue *queue = queue_of(session);

	vector_push(&queue->waiting, *transfer);
	if (transfer->urgent) {
		memmove(queue->waiting.items + 1, queue->waiting.items,
			(queue->waiting.count - 1) * sizeof(*transfer));
		queue->waiting.items[0] = *transfer;
		queue->asking = false;
	}
	transfers_advance(session);
}

bool transfers_are_pending(const struct session *session)
{
	const struct transfer_queue *queue = queue_of(session);

	return queue && queue->waiting.count;
}

void transfers_cancel(struct session *session, const void *context)
{
	struct transfer_queue *queue = queue_of(session);
	size_t kept = 0;

	if (!queue)
		return;
	vector_for_each(transfer, &queue->waiting)
		if (transfer->context != context)
			queue->waiting.items[kept++] = *transfer;
	queue->waiting.count = kept;
	queue->asking = false;
}

int transfers_limit_wait(const struct session *session, int timeout_ms)
{
	if (!transfers_are_pending(session) || session->unanswered ||
	    session->link_state != LINK_UP)
		return timeout_ms;
	uint64_t due = queue_of(session)->rest_until, left = due - MIN(clock_now(), due);

	return MIN(timeout_ms, (int)((left + MILLISECOND - 1) / MILLISECOND));
}

void transfers_free(struct session *session)
{
	transfers_advance(session);
	struct transfer_queue *queue = map_remove(&session->capture->transfers, (uintptr_t)session);

	if (queue)
		vector_free(&queue->waiting);
	free(queue);
}
