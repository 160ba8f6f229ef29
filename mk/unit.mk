# Unit tests and fuzzers: one program for each file. Other C files beside them are shared helpers.

UNIT_TESTS := $(patsubst tests/unit/test_%.c,%,$(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 30

$(eval $(call archive_rules,$(O)/asan/libunit.a,$(UNIT_HELPERS:%.c=$(O)/asan/objects/%.o)))

$(O)/asan/test_%: $(O)/asan/objects/tests/unit/test_%.o $(O)/asan/libunit.a $(O)/asan/libtracewire.a
	$(call show,LD) $(asan_CC) $(BASE_LDFLAGS) -o $@ $^ $(HOST_LIBS) -lcunit

# A test or fuzzer named agent_* links the agent's code instead of the host's.
$(O)/asan/test_agent_%: $(O)/asan/objects/tests/unit/test_agent_%.o $(O)/asan/libunit.a $(O)/asan/libagent.a
	$(call show,LD) $(asan_CC) $(BASE_LDFLAGS) -o $@ $^ $(HOST_LIBS) -lcunit

$(O)/fuzz/fuzz_agent_%: $(O)/fuzz/objects/tests/fuzz/fuzz_agent_%.o $(O)/fuzz/libagent.a
	$(call show,LD) $(fuzz_CC) -fsanitize=fuzzer $(BASE_LDFLAGS) -o $@ $^ $(HOST_LIBS)

$(O)/fuzz/fuzz_%: $(O)/fuzz/objects/tests/fuzz/fuzz_%.o $(O)/fuzz/libtracewire.a
	$(call show,LD) $(fuzz_CC) -fsanitize=fuzzer $(BASE_LDFLAGS) -o $@ $^ $(HOST_LIBS)

$(O)/host/filter_recording: $(addprefix $(O)/host/objects/,tests/support/filter_recording.o \
		agent/arch/arch.o agent/system/glob.o) $(O)/host/libtracewire.a
	$(call show,LD) $(host_CC) $(BASE_LDFLAGS) -o $@ $^ $(HOST_LIBS)

filter-recording: $(O)/host/filter_recording

$(O)/host/compare_rules: $(O)/host/objects/tests/support/compare_rules.o $(O)/host/libtracewire.a
	$(call show,LD) $(host_CC) $(BASE_LDFLAGS) -o $@ $^ $(HOST_LIBS)

compare-rules: $(O)/host/compare_rules

.PHONY: compare-rules filter-recording unit unit-programs fuzz fuzz-programs
unit-programs: $(UNIT_TESTS:%=$(O)/asan/test_%)
unit: $(UNIT_TESTS:%=unit-%)
unit-%: $(O)/asan/test_% FORCE
	@$< $(TEST)

fuzz-programs: $(FUZZERS:%=$(O)/fuzz/fuzz_%)
fuzz: $(FUZZERS:%=fuzz-%)
fuzz-%: $(O)/fuzz/fuzz_% FORCE
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$<. $<.corpus \
		$(wildcard tests/fuzz/seeds/$*)
