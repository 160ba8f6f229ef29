DEBIAN_ARCH = s390x
TOOLCHAIN = s390x-linux-gnu
PACKAGES = qemu-system-misc gcc-s390x-linux-gnu libc6-dev-s390x-cross
QEMU = qemu-system-s390x -M s390-ccw-virtio
VIRTIO = ccw
CONSOLE = ttysclp0
KERNEL_FLAVOUR = s390x
