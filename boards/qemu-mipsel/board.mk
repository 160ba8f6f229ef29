DEBIAN_ARCH = mipsel
DEBIAN_SUITE = bookworm
TOOLCHAIN = mipsel-linux-gnu
# Direct calls and addresses, which are shorter than those through the GOT.
AGENT_FLAGS = -mplt
PACKAGES = gcc-mipsel-linux-gnu libc6-dev-mipsel-cross
QEMU = qemu-system-mipsel -M malta -cpu 24Kf
QEMU_PACKAGE = qemu-system-mips
MOST_CPUS = 1
VIRTIO = pci
PCI_SLOT = 12
CONSOLE = ttyS0
KERNEL = 6.1
KERNEL_FLAVOUR = 4kc-malta
# A relocated kernel may land on the initramfs.
CMDLINE = nokaslr
