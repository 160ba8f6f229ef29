/* The calls that the user chose by name: a list such as "open*,read". NULL or "" is all of them. */
#pragma once

#include "host/base/buffer.h"

/* A recording keeps the choice as the alias of raw_syscalls:sys_enter, after this. */
#define SYSCALL_CHOICE_ALIAS "syscalls="
/* That of task:task_newtask, if no call that changes descriptors was left out. */
#define SYSCALL_FORKS_ALIAS "syscall-forks"

/* Adds typed names to a list, in lower case and without spaces. Each must be some architecture's.
 */
bool syscall_choice_add(struct buffer *choice, const char *typed, struct error *error);
bool syscall_is_chosen(const char *choice, const char *name);
