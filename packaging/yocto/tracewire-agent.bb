SUMMARY = "Streams ftrace and perf data to tracewire on a workstation"
LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://LICENSE;md5=1ce909cbc167c47e1863a0be72219e5e"

# Put the tarball from `make dist` in files/ beside this recipe, and name the recipe after its
# version: tracewire-agent_0.3.0.bb. Needs the layers meta-oe, meta-python and meta-networking.
SRC_URI = "file://tracewire-${PV}.tar.gz"
# Releases before 5.1 have no UNPACKDIR.
S = "${@d.getVar('UNPACKDIR') or d.getVar('WORKDIR')}/tracewire-${PV}"

DEPENDS = "lz4 mbedtls xxhash nanopb-runtime nanopb-generator-native python3-kconfiglib-native"

inherit pkgconfig python3native systemd update-rc.d

EXTRA_OEMAKE = "O=${B}/build PYTHON=${PYTHON} CCACHE= PREFIX=${prefix} \
    NANOPB_GENERATOR=nanopb_generator"

do_compile() {
    oe_runmake agent
}

do_install() {
    oe_runmake install-agent DESTDIR=${D}
    install -D -m 644 -t ${D}${systemd_system_unitdir} ${S}/packaging/init/tracewire-agent.service
    install -D -m 755 ${S}/packaging/init/S90tracewire-agent ${D}${sysconfdir}/init.d/tracewire-agent
}

SYSTEMD_SERVICE:${PN} = "tracewire-agent.service"
INITSCRIPT_NAME = "tracewire-agent"
