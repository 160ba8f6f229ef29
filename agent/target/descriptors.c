#include "agent/target/descriptors.h"

#include "agent/system/files.h"
#include "agent/target/kernel_files.h"

enum {
	MAX_NAME = 32,
	MAX_WAITS = 1000
};

/* Names and values, each ending in NUL, that go out whenever the next might not fit. */
struct listing {
	tw_KernelFile about;
	size_t size;
	char text[3 * PATH_MAX];
};

static void flush(struct listing *listing)
{
	if (listing->size)
		kernel_file_send_bytes(&listing->about,
				       (struct bytes){(uint8_t *)listing->text, listing->size});
	listing->size = 0;
}

static void add_entry(struct listing *listing, const char *name, const char *path, bool is_link)
{
	char *start = listing->text + listing->size;
	char *value = start + strlen(format_into(start, MAX_NAME, "%s", name)) + 1;
	ssize_t length = is_link ? readlink(path, value, PATH_MAX) : 0;

	if (!is_link && read_text(AT_FDCWD, path, value, PATH_MAX))
		length = (ssize_t)strlen(value);
	if (length <= 0)
		return;
	value[length] = '\0';
	listing->size += (size_t)(value + length + 1 - start);
	if (sizeof(listing->text) - listing->size <= MAX_NAME + PATH_MAX)
		flush(listing);
}

static void send_process(const struct scope *scope, int pid)
{
	struct listing listing = {.about = {.kind = tw_KernelFile_Kind_DESCRIPTORS,
					    .pid = (uint32_t)pid,
					    .time = clock_now()}};
	uint32_t thread = process_live_thread((uint32_t)pid);
	AUTO(directory_close) DIR *fds = directory_open(AT_FDCWD, FORMAT("/proc/%u/fd", thread));
	AUTO(ids_free) struct ids threads = {0};

	if (scope->is_command)
		COPY_TEXT(listing.about.name, "command");
	else if (!scope->system_wide)
		processes_list_threads(&(struct ids){&pid, 1}, &threads);
	add_entry(&listing, "cwd", FORMAT("/proc/%u/cwd", thread), true);
	for (const char *name; (name = directory_next(fds));)
		add_entry(&listing, name, FORMAT("/proc/%u/fd/%s", thread, name), true);
	for (size_t i = 0; i < threads.count; i++)
		add_entry(&listing, FORMAT("in %d", threads.items[i]),
			  FORMAT("/proc/%d/syscall", threads.items[i]), false);
	flush(&listing);
}

/* The command sets up its descriptors, and then sleeps until it is released. */
static void await_sleep(int pid)
{
	char status[512];

	for (int waits = 0; waits < MAX_WAITS; waits++) {
		if (!READ_TEXT(AT_FDCWD, FORMAT("/proc/%d/status", pid), status) ||
		    strstr(status, "\nState:\tS") || strstr(status, "\nState:\tZ"))
			return;
		nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
	}
}

void descriptors_send(const struct scope *scope)
{
	AUTO(ids_free) struct ids all = {0};
	const struct ids *pids = scope->system_wide ? &all : &scope->pids;

	if (scope->system_wide)
		processes_list_all(&all);
	if (scope->is_command)
		await_sleep(pids->items[0]);
	for (size_t i = 0; i < pids->count; i++)
		send_process(scope, pids->items[i]);
}
