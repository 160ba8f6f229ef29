#include "host/layouts/syscalls/constants.h"
#include "tests/unit/unit.h"

TEST(each_architecture_has_its_own_numbers)
{
	CU_ASSERT_STRING_EQUAL(syscall_name(&architectures[ARCH_X86_64], 257), "openat");
	CU_ASSERT_STRING_EQUAL(syscall_name(&architectures[ARCH_I386], 295), "openat");
	CU_ASSERT_STRING_EQUAL(syscall_name(&architectures[ARCH_ARM64], 56), "openat");
	CU_ASSERT_STRING_EQUAL(syscall_name(&architectures[ARCH_ARM], 0xf0005), "set_tls");
	CU_ASSERT_STRING_EQUAL(syscall_name(&architectures[ARCH_S390X], 102), "socketcall");
	CU_ASSERT_STRING_EQUAL(syscall_name(&architectures[ARCH_RISCV64], 258), "riscv_hwprobe");
	CU_ASSERT_STRING_EQUAL(
		constant_name(constants_of(&architectures[ARCH_ARM], "open"), 040000),
		"O_DIRECTORY");
	CU_ASSERT_STRING_EQUAL(
		constant_name(constants_of(&architectures[ARCH_S390X], "open"), 040000),
		"O_DIRECT");
}

TEST(an_unknown_number_has_no_name)
{
	CU_ASSERT_PTR_NULL(syscall_name(&architectures[ARCH_X86_64], UINT64_MAX));
	CU_ASSERT_PTR_NULL(syscall_name(&architectures[ARCH_X86_64], UINT64_C(1) << 32));
	CU_ASSERT_PTR_NULL(syscall_name(&architectures[ARCH_UNKNOWN], 0));
}
