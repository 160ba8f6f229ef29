#include "host/images/code/llvm.h"

#include <dlfcn.h>

#include "host/base/memory.h"

enum {
	OLDEST_RELEASE = 14,
	NEWEST_RELEASE = 40,
};

static void *open_newest(void)
{
	void *library = NULL;

	for (int release = NEWEST_RELEASE; !library && release >= OLDEST_RELEASE; release--) {
		AUTO_FREE char *name = release >= 18 ? format_text("libLLVM.so.%d.1", release)
						     : format_text("libLLVM-%d.so.1", release);

		library = dlopen(name, RTLD_LAZY);
	}
	return library;
}

static bool open_library(struct llvm *llvm, struct error *error)
{
	const char *chosen = getenv("TRACEWIRE_LLVM");

	if (chosen && *chosen) {
		llvm->library = dlopen(chosen, RTLD_LAZY);
		return llvm->library ||
		       fail(error, "cannot load $TRACEWIRE_LLVM: %s; correct it, or unset it",
			    dlerror());
	}
	llvm->library = open_newest();
	return llvm->library ||
	       fail(error,
		    "disassembling needs LLVM's library, release %d or later; install it (on Debian, llvm), or name its file in $TRACEWIRE_LLVM",
		    OLDEST_RELEASE);
}

static bool find(const struct llvm *llvm, const char *name, void *function, struct error *error)
{
	void *address = dlsym(llvm->library, name);

	memcpy(function, &address, sizeof(address));
	return address ||
	       fail(error, "LLVM's library lacks %s; name another in $TRACEWIRE_LLVM", name);
}

bool llvm_load(struct llvm *llvm, const char *back_end, struct error *error)
{
	static const char *const parts[] = {"TargetInfo", "TargetMC", "Disassembler"};

	if (!llvm->library && !open_library(llvm, error))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		AUTO_FREE char *name = format_text("LLVMInitialize%s%s", back_end, parts[i]);
		void (*initialize)(void);

		if (!find(llvm, name, &initialize, error))
			return false;
		initialize();
	}
	return find(llvm, "LLVMCreateDisasmCPUFeatures", &llvm->create, error) &&
	       find(llvm, "LLVMSetDisasmOptions", &llvm->set_options, error) &&
	       find(llvm, "LLVMDisasmInstruction", &llvm->decode, error) &&
	       find(llvm, "LLVMDisasmDispose", &llvm->dispose, error);
}
