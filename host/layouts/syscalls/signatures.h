/* What each system call's arguments and result mean, and what it does to descriptors. */
#pragma once

#include "host/layouts/syscalls/constants.h"

enum {
	SYSCALL_MAX_ARGUMENTS = 6
};

enum argument_kind {
	ARGUMENT_INT,
	ARGUMENT_UNSIGNED,
	ARGUMENT_LONG,
	ARGUMENT_SIZE,
	ARGUMENT_OFFSET, /* 64 bits, so two registers of a 32-bit process */
	ARGUMENT_HEX,
	ARGUMENT_OCTAL,
	ARGUMENT_POINTER,
	ARGUMENT_FD,
	ARGUMENT_DIRFD,
	ARGUMENT_SIGNAL,
	ARGUMENT_CHOICE, /* one constant of its group */
	ARGUMENT_FLAGS,

	/* Flags and choices with a rule of their own. */
	ARGUMENT_OPEN,
	ARGUMENT_NEW_MODE, /* counts only if the flags before it create a file */
	ARGUMENT_FD_FLAGS,
	ARGUMENT_AT,
	ARGUMENT_ACCESS,
	ARGUMENT_FCNTL,
	ARGUMENT_MAP,
	ARGUMENT_CLONE,
	ARGUMENT_FUTEX,
	ARGUMENT_SOCKET,
	ARGUMENT_SOCKET_FLAGS,
	ARGUMENT_PROTOCOL,
	ARGUMENT_OPTION,

	/* Addresses of what is known from taps (taps.h) or other events. */
	ARGUMENT_PATH,
	ARGUMENT_STRING,
	ARGUMENT_RARE_STRING, /* fetched only for a call that the user named */
	ARGUMENT_ANSWER,      /* a string that the call writes */
	ARGUMENT_LINK,	      /* the same without a NUL; the result is its length */
	ARGUMENT_PRCTL,	      /* a thread's name, for two of the options before it */
	ARGUMENT_ARGV,
	ARGUMENT_ADDRESS, /* a socket's, alone or in a message */
	ARGUMENT_PEER,	  /* the same, written by the call */
	ARGUMENT_PAIR,	  /* two new descriptors */
	ARGUMENT_POLLED,
	ARGUMENT_PACKED, /* the true arguments */
	ARGUMENT_KIND_COUNT
};

enum result_kind {
	RESULT_NUMBER,
	RESULT_ADDRESS,
	RESULT_OCTAL,
	RESULT_FD
};

enum syscall_effect {
	EFFECT_NONE,
	EFFECT_OPEN,
	EFFECT_CLOSE,
	EFFECT_CLOSE_RANGE,
	EFFECT_DUP,
	EFFECT_FCNTL,
	EFFECT_IOCTL,
	EFFECT_PIPE,
	EFFECT_SOCKETPAIR,
	EFFECT_CONNECT,
	EFFECT_CHDIR,
	EFFECT_CHROOT,
	EFFECT_UNSHARE,
	EFFECT_EXEC,
	EFFECT_EXIT,
	EFFECT_COUNT
};

struct parameter {
	const char *name;
	enum argument_kind kind;
	struct constants group; /* of a choice or of flags */
};

/* A call as one architecture has it. */
struct signature {
	const char *name;
	uint32_t number; /* UINT32_MAX for one that is reached only through socketcall */
	unsigned count;
	struct parameter parameters[SYSCALL_MAX_ARGUMENTS];
	uint64_t kinds; /* of the parameters, as bits */
	enum result_kind result;
	const char *label; /* what a new descriptor is, such as "socket"; or NULL */
	enum syscall_effect effect;
	bool is_socketcall; /* socketcall can stand for it */
};

#define KIND_BIT(kind) (UINT64_C(1) << ARGUMENT_##kind)

/* All of an architecture's calls, in the order of their numbers. */
struct signatures {
	const struct signature *items;
	size_t count;
};

struct signatures signatures_of(const struct architecture *architecture);
/* NULL if the architecture has no such call. */
const struct signature *signature_of(const struct architecture *architecture, uint64_t number);
/* The call that a packed one stands for, given its first argument. NULL if there is none. */
const struct signature *signature_unpacked(const struct architecture *architecture,
					   const struct signature *packed, uint64_t first);
/* The index of the first parameter of one of these kinds; -1 if there is none. */
static inline int signature_find(const struct signature *signature, uint64_t kinds)
{
	for (unsigned i = 0; signature->kinds & kinds && i < signature->count; i++) {
		if (kinds >> signature->parameters[i].kind & 1)
			return (int)i;
	}
	return -1;
}
