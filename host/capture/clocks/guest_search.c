#include "host/capture/clocks/guest_search.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/base/quantity.h"
#include "host/base/strings.h"
#include "host/base/text.h"
#include "host/capture/query.h"

#define KVM_DEBUGFS "/sys/kernel/debug/kvm"

struct vcpu {
	uint32_t number, thread;
};

/* A virtual machine, as its hypervisor sees it. */
struct kvm_vm {
	uint32_t pid;
	VECTOR(struct vcpu) vcpus;
	struct tsc_relation tsc;
};

/* What hypervisors call their vCPU threads: QEMU, Firecracker, Cloud Hypervisor, kvmtool, crosvm.
 */
static const char *const vcpu_name_prefixes[] = {"CPU ", "fc_vcpu ", "vcpu", "kvm-vcpu-",
						 "crosvm_vcpu"};

static bool read_value(struct session *host, const char *directory, const char *file,
		       uint64_t *value)
{
	AUTO_FREE char *path = format_text("%s/%s", directory, file);

	return session_read_number(host, tw_Query_Root_ROOT_FILES, path, value);
}

static struct tsc_relation read_tsc(struct session *host, const char *directory)
{
	struct tsc_relation tsc = {.ratio = 1};
	uint64_t bits;

	if (!read_value(host, directory, "tsc-offset", &tsc.offset))
		return (struct tsc_relation){0};
	/* These two exist only where the processor can scale. */
	if (read_value(host, directory, "tsc-scaling-ratio-frac-bits", &bits) && bits < 64 &&
	    read_value(host, directory, "tsc-scaling-ratio", &tsc.ratio))
		tsc.fraction_bits = (unsigned)bits;
	return tsc;
}

static bool number_after(const char *text, const char *prefix, uint32_t *number)
{
	char *end;

	if (!starts_with(text, prefix))
		return false;
	*number = (uint32_t)strtoul(text + strlen(prefix), &end, 10);
	return end != text + strlen(prefix);
}

static void list_names(struct session *host, const char *path, struct buffer *names)
{
	struct error ignored;

	session_list(host, tw_Query_Root_ROOT_FILES, path, names, &ignored);
}

static void read_proc(struct session *host, uint32_t pid, const char *file, struct buffer *text)
{
	AUTO_FREE char *path = format_text("/proc/%" PRIu32 "/%s", pid, file);
	struct error ignored;

	session_read(host, tw_Query_Root_ROOT_FILES, path, text, &ignored);
}

static void find_vcpus_by_name(struct session *host, struct kvm_vm *vm)
{
	AUTO_FREE char *tasks = format_text("/proc/%" PRIu32 "/task", vm->pid);
	AUTO(buffer_free) struct buffer names = {0};

	list_names(host, tasks, &names);
	names_for_each(name, &names) {
		AUTO(buffer_free) struct buffer comm = {0};
		struct vcpu vcpu;

		if (!number_after(name, "", &vcpu.thread))
			continue;
		read_proc(host, vcpu.thread, "comm", &comm);
		for (size_t i = 0; i < ARRAY_SIZE(vcpu_name_prefixes); i++)
			if (number_after(buffer_text(&comm), vcpu_name_prefixes[i], &vcpu.number))
				vector_push(&vm->vcpus, vcpu);
	}
}

static void read_vm(struct session *host, const char *entry, struct kvm_vm *vm)
{
	AUTO_FREE char *path = format_text(KVM_DEBUGFS "/%s", entry);
	AUTO(buffer_free) struct buffer names = {0};
	bool first = true;

	list_names(host, path, &names);
	names_for_each(name, &names) {
		AUTO_FREE char *directory = format_text("%s/%s", path, name);
		uint32_t number;
		uint64_t thread;

		if (!number_after(name, "vcpu", &number))
			continue;
		struct tsc_relation tsc = read_tsc(host, directory);

		/* One relation must serve the whole guest. */
		if (first)
			vm->tsc = tsc;
		else if (tsc.offset != vm->tsc.offset || tsc.ratio != vm->tsc.ratio)
			vm->tsc.ratio = 0;
		first = false;
		if (read_value(host, directory, "pid", &thread))
			vector_push(&vm->vcpus, (struct vcpu){number, (uint32_t)thread});
	}
}

static bool has_cid(struct session *host, uint32_t pid, const char *cid)
{
	AUTO(buffer_free) struct buffer arguments = {0};
	AUTO_FREE char *setting = format_text("cid=%s", cid);

	read_proc(host, pid, "cmdline", &arguments);
	names_for_each(argument, &arguments) {
		const char *found = strstr(argument, setting);

		if (found && strchr(",", found[strlen(setting)]))
			return true;
	}
	return false;
}

static uint32_t named_pid(const struct session *session)
{
	const char *colon =
		session->options->guest_of ? strchr(session->options->guest_of, ':') : NULL;
	uint64_t pid;

	return colon && parse_count(colon + 1, &pid) ? (uint32_t)pid : 0;
}

static const char *cid_of(const struct session *session)
{
	const char *cid = session->channel.transport.vsock_cid;

	return cid ? cid : "";
}

static bool is_its_vm(const struct session *session, const struct kvm_vm *vm, bool alone)
{
	if (named_pid(session))
		return named_pid(session) == vm->pid;
	return alone || guest_tsc_agrees(session, &vm->tsc) ||
	       (*cid_of(session) && has_cid(session->guest.hypervisor, vm->pid, cid_of(session)));
}

/* Entries are named PID-FD. */
static void search_debugfs(struct session *session, struct kvm_vm *found)
{
	AUTO(buffer_free) struct buffer names = {0};
	size_t vms = 0;
	uint32_t pid;

	list_names(session->guest.hypervisor, KVM_DEBUGFS, &names);
	names_for_each(name, &names)
		vms += number_after(name, "", &pid);
	names_for_each(name, &names) {
		struct kvm_vm vm = {0};

		if (found->pid || !number_after(name, "", &vm.pid))
			continue;
		read_vm(session->guest.hypervisor, name, &vm);
		if (is_its_vm(session, &vm, vms == 1))
			*found = vm;
		else
			vector_free(&vm.vcpus);
	}
}

static int compare_vcpus(const void *left, const void *right)
{
	const struct vcpu *a = left, *b = right;

	return COMPARE(a->number, b->number);
}

void guest_find_vm(struct session *session)
{
	struct guest *guest = &session->guest;
	struct kvm_vm vm = {0};

	if (!guest->hypervisor || session->channel.state == CHANNEL_GONE)
		return;
	search_debugfs(session, &vm);
	if (!vm.pid)
		vm.pid = named_pid(session);
	if (vm.pid && !vm.vcpus.count)
		find_vcpus_by_name(guest->hypervisor, &vm);
	/* The numbers are APIC ids and may have gaps; the guest numbers its CPUs in their order. */
	vector_sort(&vm.vcpus, compare_vcpus);
	vector_for_each(vcpu, &vm.vcpus)
		vector_push(&guest->threads, vcpu->thread);
	vector_free(&vm.vcpus);
	guest->tsc = vm.tsc;
	if (!guest->threads.count)
		warn_user(
			"%s: cannot find its vCPU threads on %s; mount debugfs at /sys/kernel/debug there, or give --guest-of %s:PID",
			session->name, guest->hypervisor->name, guest->hypervisor->name);
	else if (session->clock.recent[1].cycles && !guest_clock_is_exact(session))
		warn_user("%s: KVM gives no TSC offset that fits, so its clock is measured instead",
			  session->name);
}

void guest_record(struct session *session)
{
	const struct guest *guest = &session->guest;
	AUTO(buffer_free) struct buffer threads = {0};

	if (!guest->threads.count || guest->hypervisor->feed.number < 0)
		return;
	vector_for_each(thread, &guest->threads)
		buffer_add_uint(&threads, *thread, sizeof(*thread), LITTLE_ENDIAN_ORDER);
	feed_add_message(&session->feed,
			 MESSAGE(guest, .host_target = (uint32_t)guest->hypervisor->feed.number,
				 .cid = (uint32_t)strtoul(cid_of(session), NULL, 10)),
			 buffer_bytes(&threads));
}

static bool is_hypervisor_of(const struct session *host, const struct session *guest)
{
	const char *name = guest->options->guest_of;

	if (name)
		return strncmp(host->name, name, strcspn(name, ":")) == 0 &&
		       !host->name[strcspn(name, ":")];
	return host->is_this_machine && !guest->is_this_machine &&
	       guest->channel.transport.vsock_cid;
}

bool guests_pair(struct capture *capture, struct error *error)
{
	vector_for_each(guest, &capture->sessions) {
		vector_for_each(host, &capture->sessions)
			if (host != guest && !(*guest)->guest.hypervisor &&
			    is_hypervisor_of(*host, *guest)) {
				(*guest)->guest.hypervisor = *host;
				(*host)->clock.has_guests = true;
			}
		if ((*guest)->options->guest_of && !(*guest)->guest.hypervisor)
			return fail_usage(
				error,
				"--guest-of %s: no other target has that name; name one with -t NAME=TARGET",
				(*guest)->options->guest_of);
	}
	return true;
}
