/* What a session does about a damaged frame, for each thing that a link can say of itself. */
#include <sys/socket.h>

#include "host/capture/session_link.h"
#include "tests/unit/unit.h"

enum {
	SESSION_ID = 77
};

/* The state of a transport whose far end the test plays. */
struct fake_agent {
	struct link_traits traits;
	int fd;
	unsigned links;
};

static void send_frame(const struct fake_agent *agent, struct frame frame, bool damaged)
{
	AUTO(buffer_free) struct buffer bytes = {0};

	buffer_add_frame(&bytes, &frame);
	if (damaged)
		bytes.data[bytes.size - 1] ^= 1;
	CU_ASSERT(write(agent->fd, bytes.data, bytes.size) == (ssize_t)bytes.size);
}

static bool open_fake(struct transport *transport, struct link *link, struct error *error)
{
	AUTO(buffer_free) struct buffer greeting = {0};
	struct fake_agent *agent = transport->state;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0)
		return fail_errno(error, "cannot make a socket");
	link_over_pipes(link, pair[0], pair[0]);
	link->traits = agent->traits;
	close_at(&agent->fd);
	agent->fd = pair[1];
	agent->links++;
	buffer_add_message(&greeting, MESSAGE(hello, .protocol = PROTOCOL_VERSION), NO_BYTES);
	buffer_add_message(&greeting, MESSAGE(target, .long_size = 8), NO_BYTES);
	send_frame(agent, (struct frame){FRAME_CONTROL, .payload = buffer_bytes(&greeting)}, false);
	return true;
}

static void release_fake(struct transport *transport)
{
	close_at(&((struct fake_agent *)transport->state)->fd);
}

static void serve(struct session *session)
{
	struct pollfd fds[SESSION_POLL_FDS];

	session_link_prepare(session, fds);
	poll(fds, SESSION_POLL_FDS, 10);
	session_link_serve(session, fds);
}

/* A session that has had one good frame and then a damaged one, and has dealt with that. */
static struct session *suffer_damage(struct fake_agent *agent)
{
	static const struct transport_kind kind = {.open = open_fake, .release = release_fake};
	static const struct target_options target = {.address = "fake"};
	static const struct capture_options options;
	static const struct frame_sink sink;
	static const uint8_t page[64];
	struct session *session = session_new(&options, &target, &sink);

	session->channel.transport = (struct transport){.kind = &kind, .state = agent};
	session_link_open(session);
	serve(session);
	session->state = SESSION_RECORDING;
	session->run.started.session = SESSION_ID;
	for (uint32_t sequence = 1; sequence <= 2; sequence++)
		send_frame(agent,
			   (struct frame){FRAME_PAGES, .sequence = sequence,
					  .payload = {page, sizeof(page)}},
			   sequence == 2);
	do
		serve(session);
	while (session->channel.state != CHANNEL_UP && session->channel.state != CHANNEL_GONE);
	return session;
}

TEST(a_link_that_damages_and_resumes_asks_again_after_the_last_good_frame)
{
	struct fake_agent agent = {{.can_resume = true, .can_damage = true}, .fd = -1};
	struct session *session = suffer_damage(&agent);
	uint8_t sent[256];
	ssize_t size = recv(agent.fd, sent, sizeof(sent), MSG_DONTWAIT);
	struct frame frame = {0};
	tw_Message message = {0};
	struct bytes data;

	CU_ASSERT(agent.links == 2 && session->state == SESSION_RECORDING);
	CU_ASSERT(size > 0 && frame_read((struct bytes){sent, (size_t)size}, &frame) == FRAME_OK);
	struct cursor payload = cursor_over(frame.payload, LITTLE_ENDIAN_ORDER);

	CU_ASSERT(message_read(&payload, &message, &data));
	CU_ASSERT(message.which_body == tw_Message_resume_tag);
	CU_ASSERT(message.resume.session == SESSION_ID && message.resume.sequence == 1);
	session_free(session);
}

TEST(damage_ends_the_session_on_any_other_link)
{
	static const struct link_traits others[] = {{.can_resume = true}, {.can_damage = true}};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		struct fake_agent agent = {others[i], .fd = -1};
		struct session *session = suffer_damage(&agent);

		CU_ASSERT(agent.links == 1 && session->state == SESSION_ENDED);
		CU_ASSERT(strstr(session->error.text, "damaged the data") != NULL);
		session_free(session);
	}
}
