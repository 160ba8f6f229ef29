DEBIAN_ARCH = armhf
TOOLCHAIN = arm-linux-gnueabihf
PACKAGES = gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
QEMU = qemu-system-arm -M virt,highmem=off -cpu cortex-a15
QEMU_PACKAGE = qemu-system-arm
VIRTIO = device
CONSOLE = ttyAMA0
KERNEL_FLAVOUR = armmp
