include boards/qemu-x86_64/board.mk
PACKAGES = flex bison bc
KERNEL = 7.3
KERNEL_CONFIG = boards/qemu-x86_64-retaddr/kernel.config
KERNEL_IMAGE = arch/x86/boot/bzImage
