/* One system call, with what is known of the strings and descriptors that it names. */
#pragma once

#include "host/layouts/syscalls/signatures.h"
#include "host/layouts/syscalls/taps.h"
#include "host/unwind/stack.h"

enum {
	CWD_DESCRIPTOR = -100 /* AT_FDCWD, on every architecture */
};

struct call_argument {
	uint64_t value;
	/* A string, a descriptor's path, a socket's address, or argv's strings with their NULs. */
	struct block *text;
	bool is_cut; /* the text, or a list, goes on */
};

/* One of the two that pipe gives, or of those that poll waits for. */
struct listed_descriptor {
	int fd;
	uint16_t events;
	struct block *path;
};

struct call {
	const struct architecture *abi;
	const struct signature *signature; /* NULL for an unknown number */
	const char *name;		   /* equal names of one ABI have one address */
	struct target *target;
	int cpu, pid, tid;
	const char *comm;
	bool selected;
	/* A call that was under way when the recording began may have arguments but no entry. */
	bool has_entry, has_arguments, has_result;
	uint64_t time; /* of its entry; without one, of its exit or of the recording's start */
	uint64_t duration;
	struct stack stack;

	struct call_argument arguments[SYSCALL_MAX_ARGUMENTS];
	unsigned family; /* of the socket address among them */
	struct listed_descriptor listed[TAP_POLLED_LENGTH];
	unsigned listed_count;

	int64_t result;
	struct block *result_path;
};

static inline bool call_has_duration(const struct call *call)
{
	return call->has_entry && call->has_result;
}

/* The errno; 0 if it succeeded or has no result. */
static inline unsigned call_error(const struct call *call)
{
	return call->has_result && call->result < 0 && call->result >= -4095
		       ? (unsigned)-call->result
		       : 0;
}

/* The first argument of one of these kinds, as KIND_BIT gives them. NULL if there is none. */
static inline struct call_argument *call_argument_of(const struct call *call, uint64_t kinds)
{
	int index = call->signature ? signature_find(call->signature, kinds) : -1;

	return index < 0 ? NULL : (struct call_argument *)&call->arguments[index];
}

/* Gives the call its signature, and the arguments that the registers hold by that. */
void call_set_arguments(struct call *call, const struct signature *signature,
			const uint64_t registers[SYSCALL_MAX_ARGUMENTS]);
void call_set_result(struct call *call, uint64_t value);
/* Whether the value has all bits of this constant, as the call's architecture has it. */
bool call_has_flag(const struct call *call, uint64_t value, const char *group, const char *name);
/* Releases its texts. */
void call_clear(struct call *call);

/* A copy with a NUL after it, which the caller holds. */
struct block *text_block(const void *text, size_t size);
