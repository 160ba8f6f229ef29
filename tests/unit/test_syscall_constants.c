#include "host/layouts/syscalls/choice.h"
#include "host/layouts/syscalls/signatures.h"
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

TEST(every_architecture_has_calls_with_signatures)
{
	for (unsigned id = ARCH_UNKNOWN + 1; id < ARCH_COUNT; id++) {
		const struct architecture *abi = &architectures[id];
		const struct constant *openat = constant_named(constants_of(abi, "call"), "openat");
		struct signatures all = signatures_of(abi);

		CU_ASSERT(openat && signature_of(abi, openat->value)->kinds & KIND_BIT(PATH));
		for (const struct signature *call = all.items; call < all.items + all.count;
		     call++) {
			for (unsigned i = 0; i < call->count; i++) {
				const struct parameter *parameter = &call->parameters[i];

				if (parameter->kind == ARGUMENT_CHOICE ||
				    parameter->kind == ARGUMENT_FLAGS)
					CU_ASSERT(parameter->group.count > 0);
			}
		}
	}
}

TEST(typed_names_ignore_case_and_spaces)
{
	AUTO(buffer_free) struct buffer choice = {0};
	struct error error;

	CU_ASSERT(syscall_choice_add(&choice, " Open*, READ\r\n", &error));
	CU_ASSERT_STRING_EQUAL(buffer_text(&choice), "open*,read");
	CU_ASSERT(syscall_is_chosen("open*,read", "openat"));
	CU_ASSERT_FALSE(syscall_is_chosen("open*,read", "readv"));
	CU_ASSERT_FALSE(syscall_choice_add(&choice, "conect", &error));
	CU_ASSERT_PTR_NOT_NULL(strstr(error.text, "did you mean 'connect'"));
	CU_ASSERT_FALSE(syscall_choice_add(&choice, " , ", &error));
}
