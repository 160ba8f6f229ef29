#include "host/capture/query.h"

#include "common/perf_flags.h"
#include "host/capture/capture.h"

enum {
	MAX_OUTSTANDING = 4,
	/* For a file that is held in memory, such as a library that is searched for a symbol. */
	MAX_READ_SIZE = 1 << 30
};

#define LONGEST_REST (200 * MILLISECOND)

static void ask(struct session *session, const tw_Query *query, uint64_t offset)
{
	tw_Message message = {.which_body = tw_Message_query_tag, .query = *query};

	message.query.id = ++session->last_asked;
	message.query.offset = offset;
	session->unanswered++;
	session_send(session, &message, NO_BYTES);
}

/* Answers that are still on their way are dropped when they come. */
static void forget_questions(struct session *session)
{
	vector_for_each(answer, &session->answers)
		buffer_free(&answer->data);
	session->answers.count = 0;
	session->unanswered = 0;
}

static bool await_link(struct session *session, struct error *error)
{
	if (!session->capture)
		return fail_usage(error, "this needs a look at the target, so name it with -t");
	while (session->link_state != LINK_UP && session->link_state != LINK_GONE)
		capture_poll(session->capture, CAPTURE_TICK_MS);
	if (session->link_state == LINK_UP)
		return true;
	fail(error, "the link was lost");
	error->code = ENOTCONN;
	return false;
}

/* False if the link went down first. */
static bool await_answer(struct session *session, struct answer *answer)
{
	while (!session->answers.count && session->unanswered)
		capture_poll(session->capture, CAPTURE_TICK_MS);
	if (!session->answers.count)
		return false;
	*answer = session->answers.items[0];
	memmove(session->answers.items, session->answers.items + 1,
		--session->answers.count * sizeof(*answer));
	return true;
}

static bool check_answer(const tw_Query *query, struct answer *answer, struct error *error)
{
	if (!answer->about.error)
		return true;
	buffer_free(&answer->data);
	errno = answer->about.error;
	return fail_errno(error, "cannot read %s%s on the target",
			  query->root == tw_Query_Root_ROOT_TRACEFS ? "tracefs/" : "",
			  query->root == tw_Query_Root_ROOT_MAPPED_FILE ? "it" : query->path);
}

bool session_ask(struct session *session, const tw_Query *query, struct answer *answer,
		 struct error *error)
{
	do {
		if (!await_link(session, error))
			return false;
		ask(session, query, query->offset);
	} while (!await_answer(session, answer));
	return check_answer(query, answer, error);
}

/* Asks ahead once a file has proved long, so that a distant target is not waited for each time. */
static bool next_part(struct session *session, const tw_Query *query, uint64_t offset,
		      struct answer *answer, struct error *error)
{
	bool may_hurry =
		offset && query->kind == tw_Query_Kind_READ && session->state != SESSION_RECORDING;
	unsigned wanted = may_hurry ? MAX_OUTSTANDING : 1;

	do {
		if (!session->answers.count && !await_link(session, error))
			return false;
		if (!session->unanswered && session->answers.count)
			continue;
		for (size_t ahead = session->answers.count + session->unanswered; ahead < wanted;
		     ahead++)
			ask(session, query, offset + ahead * QUERY_MAX_SIZE);
	} while (!await_answer(session, answer));
	return check_answer(query, answer, error);
}

/* The agent takes only so many questions at once. */
static void drain_questions(struct session *session)
{
	while (session->unanswered)
		capture_poll(session->capture, CAPTURE_TICK_MS);
	forget_questions(session);
}

/* An agent has one thread, so answers that follow on each other would keep it from its buffers. */
static void let_agent_record(struct session *session, uint64_t answering_time)
{
	uint64_t now = clock_now(), end = now + MIN(answering_time, LONGEST_REST);

	for (; session->state == SESSION_RECORDING && now < end; now = clock_now())
		capture_poll(session->capture,
			     (int)MIN((end - now) / MILLISECOND + 1, CAPTURE_TICK_MS));
}

bool session_stream(struct session *session, const tw_Query *query,
		    bool (*take)(void *context, struct bytes part, struct error *error),
		    void *context, struct error *error)
{
	struct answer answer = {.about.more = true};
	bool good = true;

	for (uint64_t offset = 0; good && answer.about.more;) {
		uint64_t asked = clock_now();

		good = next_part(session, query, offset, &answer, error);
		if (!good)
			break;
		good = take(context, buffer_bytes(&answer.data), error);
		offset += answer.data.size;
		answer.about.more &= answer.data.size > 0;
		if (answer.data.size != QUERY_MAX_SIZE)
			drain_questions(session);
		buffer_free(&answer.data);
		if (answer.about.more)
			let_agent_record(session, clock_now() - asked);
	}
	drain_questions(session);
	return good;
}

static bool append_part(void *context, struct bytes part, struct error *error)
{
	struct buffer *contents = context;

	buffer_add(contents, part.data, part.size);
	return contents->size <= MAX_READ_SIZE || fail(error, "the file is larger than 1 GiB");
}

static bool read_whole(struct session *session, tw_Query *query, const char *path,
		       struct buffer *contents, struct error *error)
{
	if (!COPY_TEXT(query->path, path))
		return fail(error, "the path '%.80s...' is too long", path);
	return session_stream(session, query, append_part, contents, error);
}

bool session_read(struct session *session, tw_Query_Root root, const char *path,
		  struct buffer *contents, struct error *error)
{
	return read_whole(session, &(tw_Query){.kind = tw_Query_Kind_READ, .root = root}, path,
			  contents, error);
}

bool session_list(struct session *session, tw_Query_Root root, const char *path,
		  struct buffer *names, struct error *error)
{
	return read_whole(session, &(tw_Query){.kind = tw_Query_Kind_LIST, .root = root}, path,
			  names, error);
}

bool session_read_number(struct session *session, tw_Query_Root root, const char *path,
			 uint64_t *value)
{
	AUTO(buffer_free) struct buffer text = {0};
	struct error ignored;
	char *end;

	if (!session_read(session, root, path, &text, &ignored))
		return false;
	*value = strtoull(buffer_text(&text), &end, 10);
	return end != text.data;
}

bool session_counter_ticks(struct session *session, const tw_PerfAttr *attr, struct error *error)
{
	tw_Query query = {.kind = tw_Query_Kind_TRY_COUNTER, .has_attr = true, .attr = *attr};
	struct answer answer;

	/* What every user may count. */
	if (session->hello.uid)
		query.attr.flags |= ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
	if (!session_ask(session, &query, &answer, error))
		return false;
	buffer_free(&answer.data);
	return answer.about.value || fail(error, "it opens but does not count");
}
