#include <sys/socket.h>

#include "common/link.h"
#include "host/base/buffer.h"
#include "host/base/map.h"
#include "tests/unit/unit.h"

struct ends {
	struct link agent, host;
	struct error error;
};

static void close_ends(struct ends *ends)
{
	link_close(&ends->agent);
	link_close(&ends->host);
}

static enum handshake shake_hands(struct ends *ends, uint8_t agent_key, uint8_t host_key)
{
	enum handshake agent = HANDSHAKE_WANTS_READ, host = HANDSHAKE_WANTS_WRITE;
	struct error agent_error;
	int fds[2];

	CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	CU_ASSERT_TRUE(link_over_socket(&ends->agent, fds[0], &(struct key){{agent_key}}, true,
					&agent_error));
	CU_ASSERT_TRUE(link_over_socket(&ends->host, fds[1], &(struct key){{host_key}}, false,
					&ends->error));
	for (int i = 0; i < 20 && host != HANDSHAKE_DONE && host != HANDSHAKE_FAILED; i++) {
		host = link_handshake(&ends->host, &ends->error);
		if (agent != HANDSHAKE_FAILED)
			agent = link_handshake(&ends->agent, &agent_error);
	}
	CU_ASSERT_EQUAL(agent, host);
	return host;
}

TEST(a_wrong_key_is_named_as_the_cause)
{
	AUTO(close_ends) struct ends ends = {LINK_CLOSED, LINK_CLOSED, {0}};

	CU_ASSERT_EQUAL(shake_hands(&ends, 1, 2), HANDSHAKE_FAILED);
	CU_ASSERT_EQUAL(ends.error.code, EKEYREJECTED);
}

TEST(a_blocked_write_may_be_offered_again_with_more)
{
	static uint8_t sent[2 << 20];
	AUTO(close_ends) struct ends ends = {LINK_CLOSED, LINK_CLOSED, {0}};
	AUTO(buffer_free) struct buffer received = {0};
	size_t written = 0, offer = 1, blocked = 0;

	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = (uint8_t)hash_mix(i);
	CU_ASSERT_EQUAL(shake_hands(&ends, 1, 1), HANDSHAKE_DONE);
	for (ssize_t count = 0; count >= 0 && received.size < sizeof(sent);) {
		size_t size = MIN(offer += 7, sizeof(sent) - written);

		count = size ? link_write(&ends.agent, sent + written, size) : 0;
		written += (size_t)count;
		blocked += size && !count;
		if (!count &&
		    (count = link_read(&ends.host, buffer_room(&received, 9999), 9999)) > 0)
			received.size += (size_t)count;
	}
	CU_ASSERT_TRUE(blocked > 0);
	CU_ASSERT_TRUE(received.size == sizeof(sent) &&
		       memcmp(sent, received.data, sizeof(sent)) == 0);
	link_close(&ends.agent);
	CU_ASSERT_EQUAL(link_read(&ends.host, sent, 1), -1);
}
