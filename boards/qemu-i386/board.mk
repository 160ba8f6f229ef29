DEBIAN_ARCH = i386
DEBIAN_SUITE = bookworm
TOOLCHAIN = i686-linux-gnu
PACKAGES = gcc-i686-linux-gnu libc6-dev-i386-cross
QEMU = qemu-system-i386 -M pc
QEMU_PACKAGE = qemu-system-x86
VIRTIO = pci
CONSOLE = ttyS0
KERNEL = 6.1
KERNEL_FLAVOUR = 686-pae
# Under emulation on a busy machine, the boot-time check of the timer interrupt can time out.
CMDLINE = no_timer_check
