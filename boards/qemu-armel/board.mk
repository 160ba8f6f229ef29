DEBIAN_ARCH = armel
TOOLCHAIN = arm-linux-gnueabi
PACKAGES = gcc-arm-linux-gnueabi libc6-dev-armel-cross diod
QEMU = qemu-system-arm -M raspi0
QEMU_PACKAGE = qemu-system-arm
MOST_CPUS = 1
MEMORY = 512
CONSOLE = ttyAMA0
KERNEL_FLAVOUR = rpi
DEVICE_TREE = bcm2835-rpi-zero.dtb
# QEMU does not emulate the power domains that this driver manages.
CMDLINE = initcall_blacklist=bcm2835_pm_driver_init
