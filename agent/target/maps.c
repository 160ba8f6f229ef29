#include "agent/target/maps.h"

#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/target/images.h"
#include "config.h"

static void send_map(const tw_Map *map, const char *path)
{
	if (CONFIG_PERF)
		images_note(map, path, NO_BYTES);
	outbox_send(&(tw_Message){.which_body = tw_Message_map_tag, .map = *map},
		    (struct bytes){(const uint8_t *)path, strnlen(path, PATH_MAX)});
}

void maps_send(const struct ids *pids)
{
	processes_for_each_map(pids, send_map);
}
