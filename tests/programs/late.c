/*
 * late CAUSE MILLISECONDS [DEVICE]: delays the thread "control" in one way, on the last CPU.
 * Prints when its worst delay began and how long it took, in nanoseconds of the raw clock.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "keep.h"

#define MS 1000000LL
#define CHECK(good) ((good) ? (void)0 : (perror(#good), exit(1)))

enum {
	PAGE = 65536,
	PORT = 7001,
	FILTER_LENGTH = 400,
	MAX_LISTENERS = 30000
};

static long long planted, worst, worst_end;
static const char *device;
static volatile bool done, reading;
static pthread_mutex_t setpoint = PTHREAD_MUTEX_INITIALIZER;
static sem_t go;
static int requests[2], replies[2], link_ends[2];

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static long long raw_now(void)
{
	return now(CLOCK_MONOTONIC_RAW);
}

static void note_delay(long long length)
{
	if (length > worst) {
		worst = length;
		worst_end = raw_now();
	}
}

static void become(const char *name, int policy, int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &cpus);
	CHECK(!pthread_setname_np(pthread_self(), name) &&
	      !sched_setaffinity(0, sizeof(cpus), &cpus));
	CHECK(!pthread_setschedparam(pthread_self(), policy, &(struct sched_param){priority}));
}

static void start(void *(*thread)(void *))
{
	pthread_t id;

	CHECK(!pthread_create(&id, NULL, thread, NULL));
	usleep(20000);
}

KEEP void spin(long long length)
{
	for (long long end = raw_now() + length; raw_now() < end;)
		;
}

KEEP void read_setpoint(void)
{
	reading = true;
	CHECK(!pthread_mutex_lock(&setpoint) && !pthread_mutex_unlock(&setpoint));
	reading = false;
}

static void run_cycles(void)
{
	become("control", SCHED_FIFO, 80);
	CHECK(!sem_post(&go));
	for (int cycles_left = 10; cycles_left; cycles_left -= done) {
		long long due = now(CLOCK_MONOTONIC) + 4 * MS;
		struct timespec time = {due / (1000 * MS), due % (1000 * MS)};

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
		read_setpoint();
		note_delay(now(CLOCK_MONOTONIC) - due);
	}
}

static sem_t hurry;

static void *medium(void *unused)
{
	become("medium", SCHED_RR, 50);
	CHECK(!sem_wait(&hurry));
	/* So that control waits for all of it, even if the machine stalls first. */
	while (!reading)
		;
	spin(planted);
	pause();
	return unused;
}

KEEP void flush_log(void)
{
	CHECK(!pthread_mutex_lock(&setpoint) && !sem_post(&hurry) &&
	      !pthread_mutex_unlock(&setpoint));
}

static void *logger(void *unused)
{
	become("logger", SCHED_FIFO, 10);
	CHECK(!sem_wait(&go));
	usleep(50000);
	flush_log();
	done = true;
	pause();
	return unused;
}

static void inversion(void)
{
	start(medium);
	start(logger);
	run_cycles();
}

KEEP void pass_byte(int from, int to)
{
	char byte = 0;

	CHECK((from < 0 || read(from, &byte, 1) == 1) && (to < 0 || write(to, &byte, 1) == 1));
}

static void *worker(void *unused)
{
	become("worker", SCHED_OTHER, 0);
	pass_byte(link_ends[1], -1);
	spin(planted);
	pass_byte(-1, link_ends[1]);
	pause();
	return unused;
}

static void *broker(void *unused)
{
	become("broker", SCHED_FIFO, 20);
	pass_byte(requests[0], link_ends[0]);
	pass_byte(link_ends[0], replies[1]);
	pause();
	return unused;
}

static struct sockaddr *address(const char *host)
{
	static struct sockaddr_in in;

	in = (struct sockaddr_in){AF_INET, htons(PORT), {inet_addr(host)}, {0}};
	return (struct sockaddr *)&in;
}

static int bound_socket(int type, const char *host)
{
	int fd = socket(AF_INET, type, 0);

	CHECK(!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
	CHECK(!bind(fd, address(host), sizeof(struct sockaddr_in)));
	return fd;
}

static void measure_span(const char *name, void (*action)(void))
{
	int marker = open(getenv("TRACEWIRE_MARKER") ?: "/dev/null", O_WRONLY);

	dprintf(marker, "B|%d|%s", getpid(), name);
	long long began = raw_now();

	action();
	note_delay(raw_now() - began);
	dprintf(marker, "E|%d", getpid());
}

static void measure(void (*action)(void))
{
	become("control", SCHED_FIFO, 80);
	measure_span("request", action);
}

static void spin_as_planted(void)
{
	spin(planted);
}

/* Delays other programs instead. */
static void hog(void)
{
	become("hog", SCHED_FIFO, 90);
	measure_span("hog", spin_as_planted);
}

static void ask_broker(void)
{
	pass_byte(-1, requests[1]);
	pass_byte(replies[0], -1);
}

/* Through a pipe, then a TCP connection. */
static void chain(void)
{
	int listener = bound_socket(SOCK_STREAM, "127.0.0.1");

	link_ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!listen(listener, 1) &&
	      !connect(link_ends[0], address("127.0.0.1"), sizeof(struct sockaddr_in)));
	link_ends[1] = accept(listener, NULL, NULL);
	CHECK(!pipe(requests) && !pipe(replies));
	start(worker);
	start(broker);
	measure(ask_broker);
}

static long long broadcast(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	CHECK(!setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)));
	long long began = now(CLOCK_THREAD_CPUTIME_ID);

	CHECK(sendto(fd, "", 1, 0, address("127.255.255.255"), sizeof(struct sockaddr_in)) == 1);
	close(fd);
	return now(CLOCK_THREAD_CPUTIME_ID) - began;
}

/* Its filter is slow, and runs in the softirq that delivers a packet. */
static void add_listeners(long long count)
{
	static struct sock_filter filter[FILTER_LENGTH];

	for (int i = 0; i < FILTER_LENGTH; i++)
		filter[i] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
							 SKF_AD_OFF + SKF_AD_PAY_OFFSET);
	filter[FILTER_LENGTH - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
	for (; count > 0; count--)
		CHECK(!setsockopt(bound_socket(SOCK_DGRAM, "0.0.0.0"), SOL_SOCKET, SO_ATTACH_FILTER,
				  &(struct sock_fprog){FILTER_LENGTH, filter},
				  sizeof(struct sock_fprog)));
}

/* Above control, since PREEMPT_RT runs a softirq at the priority of whoever raised it. */
static void *sender(void *unused)
{
	become("sender", SCHED_FIFO, 90);
	CHECK(!sem_wait(&go));
	usleep(50000);
	broadcast();
	done = true;
	pause();
	return unused;
}

static void softirq(void)
{
	long long listeners = 10, took;

	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){MAX_LISTENERS, MAX_LISTENERS}));
	add_listeners(listeners);
	/* The faster of two tries, since the machine may stall in one. */
	while ((took = broadcast()) < planted / 2 || broadcast() < planted / 2) {
		long long more = took < planted / 8 ? 2 * listeners : listeners;

		add_listeners(more);
		listeners += more;
	}
	start(sender);
	run_cycles();
}

/* For the caller to throttle. */
static void watch_clock(void)
{
	for (long long last = raw_now(), end = last + 10000 * MS;
	     last < end && worst < planted / 2;) {
		long long time = raw_now();

		note_delay(time - last);
		last = time;
	}
}

static void *rival(void *unused)
{
	become("rival", SCHED_OTHER, 0);
	spin(60000 * MS);
	return unused;
}

static void real_time_limit(void)
{
	start(rival);
	become("control", SCHED_FIFO, 80);
	watch_clock();
}

/* DEVICE is the cgroup.procs file. */
static void quota(void)
{
	become("control", SCHED_OTHER, 0);
	CHECK(dprintf(open(device, O_WRONLY), "%d", getpid()) > 0);
	watch_clock();
}

/* The CPU does not go idle, since a process outside the group wants it too. */
static void shared_quota(void)
{
	pid_t other = fork();

	if (!other)
		rival(NULL);
	quota();
	kill(other, SIGKILL);
}

static int disk_fd;
static volatile char *page;

KEEP void read_disk(void)
{
	CHECK(read(disk_fd, (char *)page, 4096) > 0);
}

KEEP void touch_page(void)
{
	CHECK(page[0] == 0);
}

static void disk(void)
{
	page = memset(aligned_alloc(PAGE, PAGE), 0, PAGE);
	CHECK((disk_fd = open(device, O_RDONLY | O_DIRECT)) >= 0);
	measure(read_disk);
}

static void fault(void)
{
	page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open(device, O_RDONLY), 0);
	CHECK(page != MAP_FAILED && !madvise((char *)page, PAGE, MADV_RANDOM));
	measure(touch_page);
}

static pid_t helper;

KEEP void reap(void)
{
	CHECK(waitpid(helper, NULL, 0) == helper);
}

static void child(void)
{
	become("helper", SCHED_OTHER, 0);
	helper = fork();
	if (!helper) {
		spin(planted);
		_exit(0);
	}
	measure(reap);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*plant)(void);
	} causes[] = {{"inversion", inversion},
		      {"chain", chain},
		      {"softirq", softirq},
		      {"limit", real_time_limit},
		      {"quota", quota},
		      {"disk", disk},
		      {"fault", fault},
		      {"child", child},
		      {"hog", hog},
		      {"shared-quota", shared_quota}};

	CHECK(argc > 2 && !sem_init(&go, 0, 0) && !sem_init(&hurry, 0, 0));
	planted = atoi(argv[2]) * MS;
	device = argv[3];
	for (size_t i = 0; i < sizeof(causes) / sizeof(*causes); i++) {
		if (strcmp(argv[1], causes[i].name) == 0)
			causes[i].plant();
	}
	printf("%lld %lld\n", worst_end - worst, worst);
	return !worst;
}
