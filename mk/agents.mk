# Which agents to build, and with which configuration.

BOARDS := $(patsubst boards/%/board.mk,%,$(wildcard boards/*/board.mk))
# A board that only brings its own kernel adds no agent worth shipping.
STOCK_BOARDS := $(patsubst boards/%/board.mk,%,$(shell grep -l '^TOOLCHAIN' boards/*/board.mk))
# `make check` leaves the others to `make check-full`.
CHECKED_BOARDS := $(filter-out qemu-armel qemu-i386 qemu-mips qemu-mipsel,$(STOCK_BOARDS))
$(if $(filter-out $(BOARDS),$(BOARD)),$(error no board is named '$(BOARD)'; the boards are $(BOARDS)))

KCONFIG_CONFIG ?= $(if $(filter build,$(O)),,$(O)/).config
CONFIGURED_BOARD := $(shell sed -n 's/^CONFIG_BOARD="\(.*\)"/\1/p' $(KCONFIG_CONFIG) 2>/dev/null)

# .config applies only to the board that it names, or to this machine if it names none.
saved_config = $(if $(filter x$1,x$(CONFIGURED_BOARD)),$(wildcard $(KCONFIG_CONFIG)))
config_for = $(or $(DEFCONFIG),$(call saved_config,$1),$(if $1,boards/$1/defconfig,/dev/null))
make_agent = $(MAKE) -f mk/agent.mk O=$(O) DIR=$(@D) BOARD=$1 CONFIG=$(or $2,$(call config_for,$1))
make_heap_library = $(MAKE) -f mk/heap_library.mk O=$(O) DIR=$(@D) BOARD=$1
AGENT_INPUTS := $(COMMON_HEADERS) FORCE

$(O)/tracewire-agent $(O)/host/tracewire-agent: $(AGENT_INPUTS)
	+@$(call make_agent,)
$(BOARDS:%=$(O)/%/tracewire-agent): $(O)/%/tracewire-agent: $(AGENT_INPUTS)
	+@$(call make_agent,$*)
$(BOARDS:%=$(O)/%/libtracewire-heap.so): $(O)/%/libtracewire-heap.so: FORCE
	+@$(call make_heap_library,$*)
$(O)/host/libtracewire-heap.so: FORCE
	+@$(call make_heap_library,)
$(patsubst %,$(O)/%/tracewire-agent,host $(BOARDS)): $(O)/%/tracewire-agent: $(O)/%/libtracewire-heap.so
$(O)/asan/tracewire-agent: $(O)/host/libtracewire-heap.so
$(O)/asan/libagent.a: $(AGENT_INPUTS)
	+@$(call make_agent,,/dev/null) CFLAGS='$(SANITIZE)' $@
$(O)/asan/tracewire-agent: $(O)/asan/libagent.a $(AGENT_INPUTS)
	+@$(call make_agent,,/dev/null) CFLAGS='$(SANITIZE)' LDFLAGS='$(asan_LDFLAGS)'
# The agent has one thread, so the one beside TSan's analyser is the ordinary one.
$(O)/tsan/tracewire-agent: $(O)/host/tracewire-agent
	$(call show,COPY) cp -f $< $@
$(O)/fuzz/libagent.a: $(AGENT_INPUTS)
	+@$(call make_agent,,/dev/null) CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' $@

.PHONY: agent agents checked-agents menuconfig
agent: $(O)/$(if $(BOARD),$(BOARD)/)tracewire-agent
agents: $(STOCK_BOARDS:%=$(O)/%/tracewire-agent)
checked-agents: $(CHECKED_BOARDS:%=$(O)/%/tracewire-agent)
asan: $(O)/asan/tracewire-agent
tsan: $(O)/tsan/tracewire-agent

ifneq ($(BOARD)$(CROSS_COMPILE),)
all: agent
else
all: host $(O)/host/tracewire-agent $(CONFIGURED_BOARD:%=$(O)/%/tracewire-agent)
endif

save_config = @mkdir -p $(dir $(KCONFIG_CONFIG)); \
	$(PYTHON) scripts/configure $1 --save $(KCONFIG_CONFIG) $(BOARD:%=--board %)

$(BOARDS:%=%_defconfig): %_defconfig: FORCE
	$(call save_config,boards/$*/defconfig)
%_defconfig: FORCE
	$(call save_config,boards/$@)
menuconfig:
	$(if $(BOARD),$(call save_config,$(call config_for,$(BOARD))))
	@KCONFIG_CONFIG=$(KCONFIG_CONFIG) $(PYTHON) -m menuconfig Kconfig
