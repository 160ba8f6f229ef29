# The analyser, in three variants: as shipped, under sanitizers, and instrumented for fuzzing.

CFLAGS ?= -O2 -g
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

HOST_SOURCES := $(filter-out host/cli/main.c,$(call find,common host,-name '*.c')) \
	$(PROTOS:.proto=.pb.c)
HOST_CFLAGS := $(BASE_CFLAGS) -I$(GENERATED)/host-config -pthread \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I libtraceevent 2>/dev/null))
HOST_LIBS := -ltraceevent -ldw -lelf -lprotobuf-nanopb -lmbedtls -lmbedx509 -lmbedcrypto -llz4 \
	-lzstd -lz -ldeflate -llzma -lbpf -ldl -lxxhash -liberty -lncursesw -ltinfo -lm -pthread

host_CC = $(CC) $(HOST_CFLAGS) $(CPPFLAGS) $(CFLAGS)
asan_CC = $(CC) $(HOST_CFLAGS) $(SANITIZE)
fuzz_CC = clang $(HOST_CFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link

define host_variant
$(call compile_rules,$(O)/$1/objects,$1_CC,$(HOST_HEADERS))
$(call archive_rules,$(O)/$1/libtracewire.a,$(HOST_SOURCES:%.c=$(O)/$1/objects/%.o))
$(O)/$1/tracewire: $(O)/$1/objects/host/cli/main.o $(O)/$1/libtracewire.a
	$$(call show,LD) $$($1_CC) $$(BASE_LDFLAGS) $$(LDFLAGS) -o $$@ $$^ $$(HOST_LIBS)
endef
$(foreach variant,host asan fuzz,$(eval $(call host_variant,$(variant))))

.PHONY: host asan
host: $(O)/host/tracewire
asan: $(O)/asan/tracewire
