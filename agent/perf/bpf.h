/* The bpf system call, and those of its numbers that the headers of Linux 4.4 lack. */
#pragma once

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BPF_PROG_GET_NEXT_ID 11
#define BPF_PROG_GET_FD_BY_ID 13
#define BPF_OBJ_GET_INFO_BY_FD 15
#define BPF_RAW_TRACEPOINT_OPEN 17
#define BPF_BTF_LOAD 18

#define BPF_PROG_TYPE_TRACEPOINT 5
#define BPF_PROG_TYPE_PERF_EVENT 7
#define BPF_PROG_TYPE_RAW_TRACEPOINT 17

#ifndef BPF_JLT
#define BPF_JLT 0xa0
#endif

/* The kernel takes what is missing from the end of a request for 0. */
static inline int bpf(int command, const void *request, size_t size)
{
	return (int)syscall(SYS_bpf, command, request, size);
}
