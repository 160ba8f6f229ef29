DEBIAN_ARCH = amd64
TOOLCHAIN = x86_64-linux-gnu
PACKAGES = gcc
QEMU = qemu-system-x86_64 -M q35 -cpu max
QEMU_PACKAGE = qemu-system-x86
VIRTIO = pci
CONSOLE = ttyS0
KERNEL_FLAVOUR = amd64
# Under emulation on a busy machine, the boot-time check of the timer interrupt can time out.
CMDLINE = no_timer_check
