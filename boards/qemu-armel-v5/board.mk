include boards/qemu-armel/board.mk
AGENT = qemu-armel
PACKAGES = gcc-arm-linux-gnueabi libc6-dev-armel-cross flex bison bc
QEMU = qemu-system-arm -M versatilepb -cpu arm926 -audio none
MEMORY = 256
VIRTIO = pci
KERNEL = 6.1
KERNEL_ARCH = arm
KERNEL_CONFIG = boards/guest_kernel.config boards/qemu-armel-v5/kernel.config
KERNEL_IMAGE = arch/arm/boot/zImage
DEVICE_TREE = versatile-pb.dtb
CMDLINE =
