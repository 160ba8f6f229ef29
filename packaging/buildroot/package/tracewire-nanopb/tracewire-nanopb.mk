################################################################################
#
# tracewire-nanopb
#
################################################################################

TRACEWIRE_NANOPB_VERSION = 0.4.9.1
TRACEWIRE_NANOPB_SITE = $(call github,nanopb,nanopb,$(TRACEWIRE_NANOPB_VERSION))
TRACEWIRE_NANOPB_LICENSE = Zlib
TRACEWIRE_NANOPB_LICENSE_FILES = LICENSE.txt
TRACEWIRE_NANOPB_INSTALL_STAGING = YES
TRACEWIRE_NANOPB_INSTALL_TARGET = NO

define TRACEWIRE_NANOPB_BUILD_CMDS
	cd $(@D) && $(TARGET_CC) $(TARGET_CFLAGS) -c pb_*.c && $(TARGET_AR) rcs libprotobuf-nanopb.a pb_*.o
endef

define TRACEWIRE_NANOPB_INSTALL_STAGING_CMDS
	$(INSTALL) -D -m 644 -t $(STAGING_DIR)/usr/include $(@D)/pb*.h
	$(INSTALL) -D -m 644 -t $(STAGING_DIR)/usr/lib $(@D)/libprotobuf-nanopb.a
endef

$(eval $(generic-package))
