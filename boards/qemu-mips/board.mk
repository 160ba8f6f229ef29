include boards/qemu-mipsel/board.mk
DEBIAN_ARCH = mips
FROM_SOURCE = yes
TOOLCHAIN = mips-linux-gnu
PACKAGES = gcc-mips-linux-gnu libc6-dev-mips-cross flex bison bc bzip2
QEMU = qemu-system-mips -M malta -cpu 24Kf
MEMORY = 256
KERNEL_ARCH = mips
KERNEL_CONFIG = boards/guest_kernel.config boards/qemu-mips/kernel.config
KERNEL_IMAGE = vmlinux
