################################################################################
#
# tracewire-agent
#
################################################################################

# Built from the checkout that holds this external tree.
TRACEWIRE_AGENT_SITE = $(BR2_EXTERNAL_TRACEWIRE_PATH)/../..
TRACEWIRE_AGENT_SITE_METHOD = local
TRACEWIRE_AGENT_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude /build --exclude /.config
TRACEWIRE_AGENT_LICENSE = MIT
TRACEWIRE_AGENT_LICENSE_FILES = LICENSE
TRACEWIRE_AGENT_DEPENDENCIES = host-pkgconf lz4 mbedtls tracewire-nanopb xxhash

define TRACEWIRE_AGENT_BUILD_CMDS
	$(TARGET_MAKE_ENV) $(TARGET_CONFIGURE_OPTS) $(MAKE) -C $(@D) CCACHE= agent
endef

define TRACEWIRE_AGENT_INSTALL_TARGET_CMDS
	$(INSTALL) -D -m 755 -t $(TARGET_DIR)/usr/bin $(@D)/build/tracewire-agent
endef

define TRACEWIRE_AGENT_INSTALL_INIT_SYSV
	$(INSTALL) -D -m 755 -t $(TARGET_DIR)/etc/init.d $(@D)/packaging/init/S90tracewire-agent
endef

define TRACEWIRE_AGENT_INSTALL_INIT_SYSTEMD
	$(INSTALL) -D -m 644 -t $(TARGET_DIR)/usr/lib/systemd/system \
		$(@D)/packaging/init/tracewire-agent.service
endef

$(eval $(generic-package))
