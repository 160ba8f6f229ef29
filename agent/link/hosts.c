#include "agent/link/hosts.h"

#include "agent/link/backlog.h"
#include "agent/link/connection.h"
#include "agent/system/files.h"
#include "agent/system/signals.h"
#include "agent/target/describe.h"
#include "version.h"

#define HANDSHAKE_TIME (30 * SECOND)
/* How long an agent that was told to exit waits for a link that takes nothing. */
#define EXIT_PATIENCE (3 * SECOND)

static struct {
	struct connection *all[HOSTS_MAX];
	struct link_source source; /* all zero if the first link is the only one */
	bool more_to_serve;	   /* input may be waiting where a poll does not see it */
	bool busy;		   /* from Start until the session has ended */
	bool ending;		   /* only its last frames remain to be delivered */
	struct connection *owner;
	uint64_t session, reconnect_time;
	uint64_t owner_lost_at, progress_at;
	uint32_t progress;
	struct orders orders;
	answer_function *answer;
} hosts;

static void drop(struct connection **slot)
{
	if (*slot == hosts.owner) {
		hosts.owner = NULL;
		hosts.owner_lost_at = clock_now();
	}
	connection_free(TAKE(*slot));
}

static void add(struct link link)
{
	struct connection **place = NULL;

	/* Peers that never finish a handshake must not lock the host out. */
	for (struct connection **slot = hosts.all; slot < hosts.all + HOSTS_MAX; slot++) {
		if (!*slot) {
			place = slot;
			break;
		}
		if ((*slot)->handshake != HANDSHAKE_DONE &&
		    (!place || (*slot)->opened_at < (*place)->opened_at))
			place = slot;
	}
	if (!place) {
		link_close(&link);
		return;
	}
	if (*place)
		drop(place);
	*place = connection_new(link);
}

static bool has_source(void)
{
	/* Sockets are the only source, so an agent without them leaves the code out. */
	return CONFIG_TLS && hosts.source.next;
}

void hosts_accept_from(struct link_source source)
{
	hosts.source = source;
}

void hosts_use_pipes(int read_fd, int write_fd)
{
	struct link link;

	link_over_pipes(&link, read_fd, write_fd);
	add(link);
	if (read_fd < 0 && hosts.all[0]) {
		hosts.owner = hosts.all[0];
		hosts.owner->handshake = HANDSHAKE_DONE;
	}
}

void hosts_answer_with(answer_function *answer)
{
	hosts.answer = answer;
}

bool hosts_connected(void)
{
	for (size_t i = 0; i < HOSTS_MAX; i++) {
		if (hosts.all[i])
			return true;
	}
	return false;
}

bool hosts_remain(void)
{
	return has_source() || hosts_connected();
}

static void greet(struct connection *connection)
{
	uint32_t features = CONFIG_FTRACE * tw_Feature_FEATURE_FTRACE |
			    CONFIG_PERF * tw_Feature_FEATURE_PERF |
			    CONFIG_FTRACE * CONFIG_PERF * tw_Feature_FEATURE_COUNTED_PROBES |
			    CONFIG_COMMANDS * tw_Feature_FEATURE_COMMANDS |
			    CONFIG_COMMANDS * tw_Feature_FEATURE_INPUT |
			    CONFIG_STACK_FILTER * tw_Feature_FEATURE_STACK_FILTER |
			    CONFIG_HEAP * tw_Feature_FEATURE_HEAP |
			    CONFIG_NOISE_TRACERS * tw_Feature_FEATURE_NOISE_TRACERS |
			    CONFIG_LATENCY_TRIGGER * tw_Feature_FEATURE_LATENCY_TRIGGER |
			    CONFIG_SYSCALLS * tw_Feature_FEATURE_SYSCALLS |
			    CONFIG_SERVE_FILES * tw_Feature_FEATURE_SERVE_FILES |
			    CONFIG_FLIGHT_RECORDER * tw_Feature_FEATURE_FLIGHT_RECORDER;
	tw_Message *message =
		MESSAGE(hello, .protocol = PROTOCOL_VERSION, .features = features,
			.session = hosts.session, .uid = geteuid(), .pid = (uint32_t)getpid());
	uint8_t both[2 * MESSAGE_MAX_SIZE];

	COPY_TEXT(message->hello.version, TRACEWIRE_VERSION);
	size_t size = message_write(both, sizeof(both), message, NO_BYTES);

	message->which_body = tw_Message_target_tag;
	describe_target(&message->target);
	size += message_write(both + size, sizeof(both) - size, message, NO_BYTES);
	connection_reply_frame(connection, (struct bytes){both, size});
}

static void turn_down(struct connection *connection, tw_Failure_Kind kind, const char *detail)
{
	tw_Message *message = MESSAGE(failure, .kind = kind);

	COPY_TEXT(message->failure.detail, detail);
	connection_reply(connection, message, NO_BYTES);
	request_free(&connection->request);
}

static void start(struct connection *connection)
{
	uint64_t waited = clock_now() - hosts.owner_lost_at;
	unsigned left =
		(unsigned)((hosts.reconnect_time - MIN(waited, hosts.reconnect_time)) / SECOND);

	/* A host that left without a last word does not keep the next one waiting. */
	if (hosts.ending && !hosts.owner) {
		backlog_close();
		hosts.busy = hosts.ending = false;
	}
	if (connection->request.too_large) {
		turn_down(connection, tw_Failure_Kind_OTHER,
			  "the request has too many events or arguments");
	} else if (hosts.busy && connection != hosts.owner) {
		turn_down(connection, tw_Failure_Kind_BUSY,
			  hosts.owner ? ""
				      : FORMAT("it waits %u s more for its host to reconnect",
					       left + 1));
	} else {
		/* The owner may ask again as soon as it has acknowledged the last frame. */
		hosts.busy = true;
		hosts.owner = connection;
	}
}

static void resume(struct connection *connection, const tw_Resume *resume)
{
	if (!hosts.session || resume->session != hosts.session || connection == hosts.owner ||
	    !backlog_rewind(resume->sequence)) {
		turn_down(connection, tw_Failure_Kind_NO_SESSION, "");
		return;
	}
	/* The old connection may be dead without our having heard. */
	for (struct connection **slot = hosts.all; slot < hosts.all + HOSTS_MAX; slot++) {
		if (*slot && *slot == hosts.owner)
			drop(slot);
	}
	hosts.owner = connection;
}

static void take_input(const tw_Input *about, struct bytes data)
{
	static uint8_t store[INPUT_WINDOW];
	struct command_input *input = &hosts.orders.input;
	/* After a Resume, what had already arrived comes again. */
	uint64_t repeated = input->offset + input->size - about->offset;

	hosts.orders.closed_outputs |= about->closed_outputs;
	if (repeated > data.size || data.size - repeated > sizeof(store) - input->size)
		return;
	input->data = store;
	if (data.size)
		memcpy(store + input->size, data.data + repeated, data.size - (size_t)repeated);
	input->size += data.size - (size_t)repeated;
	input->ended |= about->ended;
}

static void obey(const tw_Message *message, struct bytes data)
{
	if (message->which_body == tw_Message_acknowledge_tag) {
		backlog_acknowledge(message->acknowledge.sequence);
	} else if (message->which_body == tw_Message_stop_tag) {
		hosts.orders.stop = true;
		hosts.orders.stop_signal = (int)message->stop.signal;
	} else if (message->which_body == tw_Message_input_tag) {
		if (CONFIG_COMMANDS)
			take_input(&message->input, data);
	} else if (message->fire.command) {
		hosts.orders.release_command = true;
	} else {
		hosts.orders.fire = true;
	}
}

static void dispatch(struct connection *connection, tw_Message *message, struct bytes data)
{
	switch (message->which_body) {
	case tw_Message_ping_tag:
		describe_clocks(&message->ping);
		connection_reply(connection, message, NO_BYTES);
		break;
	case tw_Message_query_tag: {
		tw_Message *answer = MESSAGE(answer, .id = message->query.id);

		connection_reply(connection, answer,
				 hosts.answer(&message->query, data, &answer->answer));
		break;
	}
	case tw_Message_resume_tag:
		resume(connection, &message->resume);
		break;
	case tw_Message_describe_threads_tag:
		hosts.orders.describe_threads |= connection == hosts.owner;
		break;
	case tw_Message_acknowledge_tag:
	case tw_Message_stop_tag:
	case tw_Message_fire_tag:
	case tw_Message_input_tag:
		if (connection == hosts.owner)
			obey(message, data);
		break;
	default:
		request_add(&connection->request, message, data);
		if (message->which_body == tw_Message_start_tag)
			start(connection);
	}
}

static bool shake_hands(struct connection *connection)
{
	struct error error;

	connection->handshake = link_handshake(&connection->link, &error);
	if (connection->handshake == HANDSHAKE_DONE)
		greet(connection);
	if (connection->handshake == HANDSHAKE_FAILED && error.code == EKEYREJECTED)
		dprintf(STDERR_FILENO, "tracewire-agent: refused a host: %s\n", error.text);
	return connection->handshake != HANDSHAKE_FAILED &&
	       clock_now() - connection->opened_at < HANDSHAKE_TIME;
}

static bool serve(struct connection *connection)
{
	tw_Message message;
	struct bytes data;

	if (connection->handshake != HANDSHAKE_DONE && !shake_hands(connection))
		return false;
	while (connection->handshake == HANDSHAKE_DONE) {
		if (!connection_write(connection, connection == hosts.owner))
			return false;
		if (connection->link.read_fd < 0)
			break;
		enum receipt receipt = connection_receive(connection, &message, &data);

		if (receipt != RECEIVED_MESSAGE)
			return receipt == RECEIVED_NOTHING;
		dispatch(connection, &message, data);
		/* Answers can be slow, and a host may ask on and on: the kernel's buffers come
		 * first. */
		if (message.which_body == tw_Message_query_tag) {
			hosts.more_to_serve = true;
			break;
		}
	}
	return true;
}

static void serve_all(bool knocking)
{
	struct link link;

	for (struct connection **slot = hosts.all; slot < hosts.all + HOSTS_MAX; slot++) {
		if (*slot && !serve(*slot))
			drop(slot);
	}
	if (has_source() && knocking && hosts.source.next(hosts_connected(), &link))
		add(link);
}

void hosts_write(void)
{
	/* A failure shows again when the connection is next served. */
	if (hosts.owner)
		connection_write(hosts.owner, true);
}

void hosts_wait(struct pollfd *watched, size_t count, uint64_t timeout)
{
	struct pollfd *listener = &watched[HOSTS_WATCHED - 1];

	if (hosts.more_to_serve)
		timeout = 0;
	hosts.more_to_serve = false;
	for (size_t i = 0; i < HOSTS_MAX; i++) {
		struct connection *connection = hosts.all[i];
		bool owner = connection == hosts.owner;

		watched[2 * i].fd = watched[2 * i + 1].fd = -1;
		if (!connection)
			continue;
		/* Without a handshake to wait for, the host is greeted at once. */
		if (connection->handshake == HANDSHAKE_DONE
			    ? !connection_write(connection, owner)
			    : !link_has_handshake(&connection->link))
			timeout = 0;
		connection_watch(connection, owner, &watched[2 * i]);
	}
	*listener = (struct pollfd){has_source() ? hosts.source.fd : -1, POLLIN, 0};
	if (poll(watched, count, (int)((timeout + MILLISECOND - 1) / MILLISECOND)) < 0) {
		for (size_t i = 0; i < count; i++)
			watched[i].revents = 0;
	}
	serve_all(listener->fd < 0 || listener->revents);
}

void hosts_idle(uint64_t timeout)
{
	struct pollfd watched[HOSTS_WATCHED];

	hosts_wait(watched, HOSTS_WATCHED, timeout);
}

bool hosts_take_request(struct request *request)
{
	hosts.busy = hosts.owner && hosts.owner->request.start;
	if (!hosts.busy)
		return false;
	*request = hosts.owner->request;
	hosts.owner->request = (struct request){0};
	return true;
}

void hosts_begin_session(uint64_t id, uint64_t reconnect_time)
{
	hosts.session = id;
	hosts.reconnect_time =
		hosts.owner && hosts.owner->link.traits.can_resume ? reconnect_time : 0;
}

struct orders *hosts_orders(void)
{
	return &hosts.orders;
}

bool hosts_abandoned(void)
{
	uint64_t now = clock_now();

	if (!signals_exiting() || backlog_is_empty() || hosts.progress != backlog_acknowledged())
		hosts.progress_at = now;
	hosts.progress = backlog_acknowledged();
	if (now - hosts.progress_at > EXIT_PATIENCE)
		return true;
	return !hosts.owner && now - hosts.owner_lost_at >= hosts.reconnect_time;
}

void hosts_deliver(uint64_t deadline)
{
	while (!backlog_is_empty() && !hosts_abandoned() && clock_now() < deadline)
		hosts_idle(100 * MILLISECOND);
}

bool hosts_end_session(const tw_Failure *failure)
{
	hosts.ending = true;
	hosts_deliver(UINT64_MAX);
	bool delivered = backlog_is_empty();

	if (failure && hosts.ending && hosts.owner && hosts.owner->link.read_fd >= 0) {
		tw_Message message = {.which_body = tw_Message_failure_tag, .failure = *failure};

		connection_reply(hosts.owner, &message, NO_BYTES);
	}
	backlog_close();
	hosts.ending = false;
	hosts.session = hosts.reconnect_time = 0;
	hosts.orders = (struct orders){0};
	return delivered;
}
