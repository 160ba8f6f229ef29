DEBIAN_ARCH = arm64
TOOLCHAIN = aarch64-linux-gnu
PACKAGES = gcc-aarch64-linux-gnu g++-aarch64-linux-gnu
# This CPU has 16K pages and runs 32-bit programs.
QEMU = qemu-system-aarch64 -M virt,gic-version=3 -cpu neoverse-n1
QEMU_PACKAGE = qemu-system-arm
VIRTIO = device
CONSOLE = ttyAMA0
KERNEL_FLAVOUR = arm64
