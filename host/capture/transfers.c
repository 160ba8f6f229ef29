#include "host/capture/transfers.h"

#include "common/util.h"

enum {
	MAX_OUTSTANDING = 4
};

#define LONGEST_REST (200 * MILLISECOND)

static void end_first(struct transfers *queue, const struct error *failure)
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

static void take_answer(struct transfers *queue, const struct answer *answer, bool recording)
{
	struct transfer *first = &queue->waiting.items[0];
	uint64_t now = clock_now();
	struct error error = {0};

	/* An agent has one thread, so answers without a pause would keep it from its buffers. */
	if (recording && answer->about.more)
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
static void ask(struct transfers *queue, struct channel *channel, bool recording)
{
	const struct transfer *first = &queue->waiting.items[0];
	bool may_hurry = first->whole && first->query.offset &&
			 first->query.kind == tw_Query_Kind_READ && !recording;

	/* The agent takes only so many questions at once, so useless ones are waited out. */
	if (queue->unanswered && !queue->asking)
		return;
	while (queue->unanswered < (may_hurry ? MAX_OUTSTANDING : 1)) {
		tw_Message message = {.which_body = tw_Message_query_tag, .query = first->query};

		message.query.id = ++queue->last_id;
		message.query.offset += (uint64_t)queue->unanswered++ * QUERY_MAX_SIZE;
		queue->asking = true;
		queue->asked_at = clock_now();
		channel_send(channel, &message, first->data);
	}
}

void transfers_advance(struct transfers *queue, struct channel *channel, bool recording)
{
	vector_for_each(answer, &queue->answers) {
		if (queue->asking)
			take_answer(queue, answer, recording);
		buffer_free(&answer->data);
	}
	queue->answers.count = 0;
	while (queue->waiting.count && channel->state == CHANNEL_GONE) {
		struct error lost;

		fail(&lost, "the link was lost");
		lost.code = ENOTCONN;
		end_first(queue, &lost);
	}
	if (queue->waiting.count && channel->state == CHANNEL_UP &&
	    clock_now() >= queue->rest_until)
		ask(queue, channel, recording);
}

void transfers_add(struct transfers *queue, const struct transfer *transfer)
{
	vector_push(&queue->waiting, *transfer);
	if (transfer->urgent) {
		memmove(queue->waiting.items + 1, queue->waiting.items,
			(queue->waiting.count - 1) * sizeof(*transfer));
		queue->waiting.items[0] = *transfer;
		queue->asking = false;
	}
}

void transfers_cancel(struct transfers *queue, const void *context)
{
	size_t kept = 0;

	vector_for_each(transfer, &queue->waiting)
		if (transfer->context != context)
			queue->waiting.items[kept++] = *transfer;
	queue->waiting.count = kept;
	queue->asking = false;
}

int transfers_limit_wait(const struct transfers *queue, const struct channel *channel,
			 int timeout_ms)
{
	if (!transfers_are_pending(queue) || queue->unanswered || channel->state != CHANNEL_UP)
		return timeout_ms;
	uint64_t due = queue->rest_until, left = due - MIN(clock_now(), due);

	return MIN(timeout_ms, (int)((left + MILLISECOND - 1) / MILLISECOND));
}

void transfers_note_answer(struct transfers *queue, const tw_Answer *about, struct bytes data)
{
	struct answer answer = {.about = *about};

	if (!queue->unanswered || about->id != queue->last_id - queue->unanswered + 1)
		return;
	queue->unanswered--;
	buffer_add(&answer.data, data.data, data.size);
	vector_push(&queue->answers, answer);
}

void transfers_forget_questions(struct transfers *queue)
{
	queue->unanswered = 0;
}

void transfers_free(struct transfers *queue, struct channel *channel)
{
	transfers_advance(queue, channel, false);
	vector_free(&queue->waiting);
	vector_free(&queue->answers);
}
