# Builds one agent. mk/agents.mk runs this once for each, since each has its own configuration.
#   DIR      where it goes
#   CONFIG   its defconfig or .config
#   BOARD    if set, it is static, with that board's toolchain and musl sysroot

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: agent FORCE
agent: $(DIR)/tracewire-agent
	@:

include mk/rules.mk

OBJECTS_DIR := $(DIR)/agent-objects
ifneq ($(shell $(PYTHON) scripts/configure $(CONFIG) --into $(OBJECTS_DIR) && echo done),done)
$(error cannot configure the agent)
endif
include $(OBJECTS_DIR)/config.mk
include agent/objects.mk
OBJECTS := $(addprefix $(OBJECTS_DIR)/,$(sort $(agent-y) common/wire.pb.o))

packages-y := libxxhash
packages-$(CONFIG_COMPRESS_LZ4) += liblz4
packages-$(CONFIG_COMPRESS_ZSTD) += libzstd
libraries-y := -lprotobuf-nanopb
libraries-$(CONFIG_TLS) += -lmbedtls -lmbedx509 -lmbedcrypto

ifdef BOARD
include boards/$(BOARD)/board.mk
SYSROOT := $(shell $(PYTHON) scripts/sysroot $(BOARD))
$(if $(SYSROOT),,$(error cannot make the sysroot of $(BOARD)))
# On s390x, guarding more than the frames that hold buffers would take the agent past 256 KiB.
STACK_GUARDS := $(if $(filter s390x,$(DEBIAN_ARCH)),-fstack-protector,-fstack-protector-strong)
AGENT_CC := $(TOOLCHAIN)-gcc -specs=$(SYSROOT)/musl.specs -isystem $(SYSROOT)/include -Os -g -flto=auto \
	-fno-pie $(STACK_GUARDS) -fno-asynchronous-unwind-tables -fno-unwind-tables \
	-fmerge-all-constants
AGENT_LDFLAGS := -static -no-pie -L$(SYSROOT)/lib -Wl,--build-id \
	-Wl,-z,noseparate-code,-z,norelro,-z,common-page-size=16
libraries-y += $(packages-y:lib%=-l%)
else
CFLAGS ?= -Os -g
AGENT_CC := $(CC) $(CPPFLAGS) $(CFLAGS) $(shell $(PKG_CONFIG) --cflags $(packages-y) 2>/dev/null)
AGENT_LDFLAGS := $(LDFLAGS)
libraries-y += $(shell $(PKG_CONFIG) --libs $(packages-y) 2>/dev/null || echo $(packages-y:lib%=-l%)) \
	$(LDLIBS)
endif
AGENT_CC += $(BASE_CFLAGS) -I$(OBJECTS_DIR)
LINK := $(AGENT_CC) $(BASE_LDFLAGS) $(AGENT_LDFLAGS) $(OBJECTS) $(libraries-y)

$(eval $(call compile_rules,$(OBJECTS_DIR),AGENT_CC,))
$(eval $(call archive_rules,$(DIR)/libagent.a,$(filter-out %/agent/main.o,$(OBJECTS))))

$(OBJECTS_DIR)/link: FORCE
	$(call update,echo $(call quote,$(LINK)))

$(DIR)/tracewire-agent: $(OBJECTS) $(OBJECTS_DIR)/link
ifdef BOARD
	$(call show,LD) $(LINK) -o $@.debug && $(TOOLCHAIN)-strip -R .comment -o $@ $@.debug
else
	$(call show,LD) $(LINK) -o $@
endif
