#include "agent/target/processes.h"

#include "agent/link/outbox.h"
#include "agent/system/files.h"

bool ids_add(struct ids *ids, int id)
{
	if (!GROW(ids->items, ids->count))
		return false;
	ids->items[ids->count++] = id;
	return true;
}

bool ids_has(const struct ids *ids, int id)
{
	for (size_t i = 0; i < ids->count; i++) {
		if (ids->items[i] == id)
			return true;
	}
	return false;
}

void ids_free(struct ids *ids)
{
	free(ids->items);
	*ids = (struct ids){0};
}

static void list_numbered(const char *folder, struct ids *ids)
{
	AUTO(directory_close) DIR *directory = directory_open(AT_FDCWD, folder);

	for (const char *name; (name = directory_next(directory));) {
		int id = (int)strtol(name, NULL, 10);

		if (id > 0)
			ids_add(ids, id);
	}
}

void processes_list_all(struct ids *pids)
{
	list_numbered("/proc", pids);
}

void processes_list_threads(const struct ids *pids, struct ids *threads)
{
	for (size_t i = 0; i < pids->count; i++)
		list_numbered(FORMAT("/proc/%d/task", pids->items[i]), threads);
}

int process_of(int tid)
{
	char status[4096];

	READ_TEXT(AT_FDCWD, FORMAT("/proc/%d/status", tid), status);
	return (int)number_after(status, "\nTgid:");
}

static bool has_ended(int tid)
{
	char first;

	return readlink(FORMAT("/proc/%d/exe", tid), &first, 1) < 0 && errno == ENOENT;
}

uint32_t process_live_thread(uint32_t pid)
{
	AUTO(ids_free) struct ids threads = {0};

	if (has_ended((int)pid))
		list_numbered(FORMAT("/proc/%u/task", pid), &threads);
	for (size_t i = 0; i < threads.count; i++) {
		if (!has_ended(threads.items[i]))
			return (uint32_t)threads.items[i];
	}
	return pid;
}

bool process_is_running(int pid)
{
	char status[4096];

	return READ_TEXT(AT_FDCWD, FORMAT("/proc/%d/status", pid), status) &&
	       (!strstr(status, "\nState:\tZ") || number_after(status, "\nThreads:") > 1);
}

static void send_names(int pid)
{
	AUTO(ids_free) struct ids threads = {0};
	tw_Message *message = MESSAGE(task, .pid = (uint32_t)pid);
	tw_Task *task = &message->task;
	char *comm = (char *)task->comm.bytes;

	list_numbered(FORMAT("/proc/%d/task", pid), &threads);
	for (size_t i = 0; i < threads.count; i++) {
		/* /proc adds a worker's current job to its name; events know only these 15 bytes.
		 */
		if (!read_text(AT_FDCWD, FORMAT("/proc/%d/task/%d/comm", pid, threads.items[i]),
			       comm, sizeof(task->comm.bytes)))
			continue;
		size_t length = starts_with(comm, "kworker/") && comm[8] != 'R'
					? strcspn(comm, "-+")
					: strlen(comm);

		task->tid = (uint32_t)threads.items[i];
		task->comm.size = (pb_size_t)MIN(length, 15);
		outbox_send(message, NO_BYTES);
	}
}

/* Reads "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". NULL unless it is executable. */
static const char *parse_map(char *line, tw_Map *map)
{
	map->start = strtoull(line, &line, 16);
	map->end = strtoull(line + 1, &line, 16);
	if (strlen(line) < sizeof(" r-xp") || line[3] != 'x')
		return NULL;
	map->offset = strtoull(line + strlen(" r-xp"), &line, 16);
	map->device = strtoull(line, &line, 16) << 32;
	map->device |= strtoull(line + 1, &line, 16);
	map->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	return line[0] ? line : "//anon";
}

static void visit_maps(int pid, map_visitor *visit)
{
	AUTO(lines_close) struct lines maps;
	tw_Map map = {.pid = (uint32_t)pid};

	lines_open(&maps, AT_FDCWD, FORMAT("/proc/%u/maps", process_live_thread(map.pid)));
	for (char *line; (line = lines_next(&maps));) {
		const char *path = parse_map(line, &map);

		if (path)
			visit(&map, path);
	}
}

static const struct ids *these_or_all(const struct ids *pids, struct ids *all)
{
	if (!pids)
		processes_list_all(all);
	return pids ? pids : all;
}

void processes_send_names(const struct ids *pids)
{
	AUTO(ids_free) struct ids all = {0};

	pids = these_or_all(pids, &all);
	for (size_t i = 0; i < pids->count; i++)
		send_names(pids->items[i]);
}

void processes_for_each_map(const struct ids *pids, map_visitor *visit)
{
	AUTO(ids_free) struct ids all = {0};

	pids = these_or_all(pids, &all);
	for (size_t i = 0; i < pids->count; i++)
		visit_maps(pids->items[i], visit);
}
