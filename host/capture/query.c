#include "host/capture/query.h"

#include "common/perf_flags.h"
#include "host/capture/loop.h"

enum {
	/* For a file that is held in memory, such as a library that is searched for a symbol. */
	MAX_READ_SIZE = 1 << 30
};

/* A transfer that its caller waits for. */
struct wait {
	bool (*take)(void *context, struct bytes part, struct error *error);
	void *context;
	struct bytes data; /* of the query */
	tw_Answer about;   /* the latest */
	struct error *error;
	bool ended, good;
};

static bool take_awaited(void *context, const struct answer *answer, struct error *error)
{
	struct wait *wait = context;

	wait->about = answer->about;
	return wait->take(wait->context, buffer_bytes(&answer->data), error);
}

static void end_wait(void *context, const struct error *failure)
{
	struct wait *wait = context;

	wait->ended = true;
	wait->good = !failure;
	if (failure)
		*wait->error = *failure;
}

static bool await(struct session *session, const tw_Query *query, bool whole, struct wait *wait)
{
	if (!session->capture)
		return fail_usage(wait->error,
				  "this needs a look at the target, so name it with -t");
	session_start_transfer(session, &(struct transfer){.query = *query,
							   .data = wait->data,
							   .whole = whole,
							   .urgent = true,
							   .take = take_awaited,
							   .end = end_wait,
							   .context = wait});
	while (!wait->ended)
		capture_wait(session->capture);
	return wait->good;
}

static bool append_part(void *context, struct bytes part, struct error *error)
{
	struct buffer *contents = context;

	buffer_add(contents, part.data, part.size);
	return contents->size <= MAX_READ_SIZE || fail(error, "the file is larger than 1 GiB");
}

bool session_ask(struct session *session, const tw_Query *query, struct answer *answer,
		 struct error *error)
{
	struct wait wait = {.take = append_part, .context = &answer->data, .error = error};

	*answer = (struct answer){0};
	bool answered = await(session, query, false, &wait);

	answer->about = wait.about;
	return answered;
}

bool session_stream(struct session *session, const tw_Query *query,
		    bool (*take)(void *context, struct bytes part, struct error *error),
		    void *context, struct error *error)
{
	return await(session, query, true,
		     &(struct wait){.take = take, .context = context, .error = error});
}

bool session_ask_about(struct session *session, const tw_Query *query, struct bytes data,
		       struct buffer *contents, struct error *error)
{
	return await(
		session, query, true,
		&(struct wait){
			.take = append_part, .context = contents, .data = data, .error = error});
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
