/*
 * A system call's event has only its registers. Taps are kprobes that fetch what those point at,
 * between the call's entry and its exit. These are their events' names, which may go on after an
 * underscore, and their fields.
 */
#pragma once

#define TAP_SYSTEM "raw_syscalls"
#define TAP_PREFIX "tap_"

/* result, text, and the string's address in `at` or `passed`, as far as the kernel tells */
#define TAP_PATH TAP_PREFIX "path"
/* argN for each string, after the `size` of one that is written */
#define TAP_STRINGS TAP_PREFIX "strings"
/* text: the kernel's copy of an extended attribute's name */
#define TAP_ATTRIBUTE TAP_PREFIX "attribute"
/* size, text: what a symbolic link holds */
#define TAP_LINK TAP_PREFIX "link"
/*
 * pN, 0 where the list ends, and sN: the strings that exec was given, and those that the new
 * program got
 */
#define TAP_ARGV TAP_PREFIX "argv"
#define TAP_STARTED TAP_PREFIX "started"
/* size, bytes: a socket address that the call took, or gave */
#define TAP_ADDRESS TAP_PREFIX "address"
#define TAP_PEER TAP_PREFIX "peer"
/* count, wN: each struct pollfd as two words */
#define TAP_POLLED TAP_PREFIX "polled"
/* wN: the arguments of socketcall, or of an old mmap */
#define TAP_PACKED TAP_PREFIX "packed"
/* fd: a new descriptor */
#define TAP_INSTALLED TAP_PREFIX "installed"
/* code: a thread's end, as wait gives it */
#define TAP_ENDED TAP_PREFIX "ended"

enum {
	TAP_ARGV_LENGTH = 32,
	TAP_POLLED_LENGTH = 8,
	TAP_ADDRESS_SIZE = 112
};
