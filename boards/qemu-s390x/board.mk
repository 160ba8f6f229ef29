DEBIAN_ARCH = s390x
TOOLCHAIN = s390x-linux-gnu
PACKAGES = gcc-s390x-linux-gnu libc6-dev-s390x-cross
QEMU = qemu-system-s390x -M s390-ccw-virtio
QEMU_PACKAGE = qemu-system-s390x
VIRTIO = ccw
CONSOLE = ttysclp0
KERNEL_FLAVOUR = s390x
