#include "host/cli/thread_policies.h"

#include <stdio.h>

#include "host/capture/kernel_cache.h"

/* The fields of a stat file, numbered as in proc(5). */
enum {
	STAT_NAME = 2,
	STAT_PRIORITY = 40
};

static bool record_policy(void *session, const struct answer *answer, struct error *error)
{
	AUTO_FREE char *stat = duplicate(answer->data.data ?: "", answer->data.size);
	AUTO(buffer_free) struct buffer said = {0};
	char *at = strrchr(stat, ')');

	(void)error;
	for (int field = STAT_NAME; at && field < STAT_PRIORITY; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return true;
	unsigned long priority = strtoul(at, &at, 10);
	const unsigned long numbers[] = {strtoul(stat, NULL, 10), strtoul(at, NULL, 10), priority};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		buffer_add_uint(&said, numbers[i], sizeof(uint32_t), LITTLE_ENDIAN_ORDER);
	kernel_file_record(session, tw_KernelFile_Kind_POLICY, buffer_bytes(&said));
	return true;
}

/* A thread that has gone is shown with its priority alone. */
static void ignore_failure(void *session, const struct error *failure)
{
	(void)session;
	(void)failure;
}

void thread_policies_note(struct thread_policies *policies, struct session *session,
			  const struct record *record)
{
	struct sched_event event = {.kind = SCHED_EVENT_NONE};

	if (record->type == RECORD_EVENT)
		sched_decode(&policies->decoder, record, &event);
	uint64_t key = (uint64_t)event.priority << 32 | (uint32_t)event.tid;

	if (event.kind != SCHED_EVENT_SWITCH || !priority_is_realtime(event.priority) ||
	    !session_is_connected(session) || map_put(&policies->asked, key, policies))
		return;
	struct transfer question = {.query.kind = tw_Query_Kind_READ,
				    .urgent = true,
				    .take = record_policy,
				    .end = ignore_failure,
				    .context = session};

	snprintf(question.query.path, sizeof(question.query.path), "/proc/%d/task/%d/stat",
		 event.tid, event.tid);
	session_start_transfer(session, &question);
}

void thread_policies_free(struct thread_policies *policies, struct session *session)
{
	transfers_cancel(&session->transfers, session);
	sched_decoder_free(&policies->decoder);
	map_free(&policies->asked, NULL);
}
