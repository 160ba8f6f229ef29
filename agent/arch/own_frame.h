#pragma once

/* Lets a function dump a stack that can be unwound from just its stack pointer and its address. */

/* How far a function's canonical frame address lies above its caller's stack pointer. */
#ifdef __s390x__
#define ARCH_CFA_ABOVE_STACK_POINTER 160
#else
#define ARCH_CFA_ABOVE_STACK_POINTER 0
#endif

/* Makes a function save all its callers' registers. On x86 the builtin takes a frame pointer. */
#if defined(__x86_64__)
#define ARCH_SAVE_REGISTERS() __asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15")
#elif defined(__i386__)
#define ARCH_SAVE_REGISTERS() __asm__ volatile("" ::: "ebx", "ebp", "esi", "edi")
#else
#define ARCH_SAVE_REGISTERS() __builtin_unwind_init()
#endif
