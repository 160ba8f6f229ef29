"""A KVM guest inside the x86_64 guest, whose emulated processor has AMD-V."""

import contextlib
import shlex
import shutil

from harness import KEY_FILE, Spec, wait_until
from lab.base import CACHE

# With a TSC that it distrusts, KVM keeps changing the offset.
HYPERVISOR = Spec(memory=1024, cmdline="tsc=reliable", shares=(CACHE / "trees",))
INNER_CID = 3

INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /run /tmp
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mount -t tmpfs run /run
for module in /modules/*; do insmod $module; done
hostname inner
tracewire-agent --listen vsock://:4823 --key-file {KEY_FILE} &
tracewire-agent --connect vsock://2:4824 --key-file {KEY_FILE} &
"""

PACK = f"""
set -e
modprobe kvm_amd; modprobe vhost_vsock
grep -q debugfs /proc/mounts || mount -t debugfs debugfs /sys/kernel/debug
rm -rf /tmp/inner; mkdir -p /tmp/inner/bin /tmp/inner/etc /tmp/inner/modules; cd /tmp/inner
cp /bin/busybox /usr/bin/tracewire-agent bin; cp {KEY_FILE} etc
cp /shared/inner-init init; chmod +x init
order=10
for module in $(modprobe -D vmw_vsock_virtio_transport | cut -d' ' -f2); do
    unxz <$module >modules/$((order += 1)).ko
done
find . | cpio -o -H newc >/tmp/inner.cpio
"""


@contextlib.contextmanager
def inner_guest(guest, tracewire, cpus=1, workload=""):
    """Yields QEMU's job in `guest`, which must be a HYPERVISOR and gets `tracewire` too.

    The inner agent listens on vsock://INNER_CID with the outer one's key, and a second one keeps
    calling its host on port 4824. `workload` is a shell
    line that the inner guest runs beside it.
    """
    guest.install_native(tracewire.program)
    shutil.copy(guest.kernel.image, guest.shared / "inner-kernel")
    (guest.shared / "inner-init").write_text(f"{INIT}{workload}\nwait\n")
    guest.run(PACK)
    qemu = guest.start(
        f"exec {shlex.join(guest.board.qemu_command())} -accel kvm -cpu host "
        f"-smp {cpus} -m 256 -name inner,debug-threads=on -nodefaults -display none -no-reboot "
        "-serial stdio -kernel /shared/inner-kernel -initrd /tmp/inner.cpio "
        "-append 'console=ttyS0 quiet panic=-1 mitigations=off no_timer_check cryptomgr.notests' "
        f"-device vhost-vsock-pci,guest-cid={INNER_CID} </dev/null")
    try:
        wait_until(lambda: "listening" in qemu.stdout or qemu.status.done(), "the inner guest")
        assert not qemu.status.done(), qemu.stdout + qemu.stderr
        yield qemu
    finally:
        if guest.alive:
            qemu.signal("KILL")
            qemu.wait()
