#include "host/capture/link/spawned.h"

#include "common/util.h"
#include "host/capture/link/agents.h"

bool spawned_init(struct transport *transport, struct error *error)
{
	(void)error;
	transport->state = NEW(struct child);
	return true;
}

void spawned_advise(struct transport *transport, struct error *error)
{
	fail(error, "no agent answered, and its command ended with status %d",
	     child_reap(transport->state));
}

void spawned_release(struct transport *transport)
{
	child_reap(transport->state);
	free(transport->state);
}

void spawned_take_link(struct transport *transport, struct link *link)
{
	struct child *child = transport->state;

	link_over_pipes(link, take_fd(&child->from_fd), take_fd(&child->to_fd));
}

static bool open_local(struct transport *transport, struct link *link, struct error *error)
{
	const char *chosen = transport->options->agent;
	AUTO_FREE char *agent = chosen ? duplicate_text(chosen) : agent_find(NULL, error);

	if (!agent || !child_start(transport->state, (char *[]){agent, "--stdio", NULL},
				   transport->command_stdout, error))
		return false;
	spawned_take_link(transport, link);
	return true;
}

static bool open_exec(struct transport *transport, struct link *link, struct error *error)
{
	if (!child_start(transport->state, (char *[]){"sh", "-c", (char *)transport->rest, NULL},
			 -1, error))
		return false;
	spawned_take_link(transport, link);
	return true;
}

const struct transport_kind local_transport = {.is_local = true,
					       .init = spawned_init,
					       .open = open_local,
					       .advise = spawned_advise,
					       .release = spawned_release};
const struct transport_kind exec_transport = {.init = spawned_init,
					      .open = open_exec,
					      .advise = spawned_advise,
					      .release = spawned_release};
