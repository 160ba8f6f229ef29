"""How a guest reaches this machine: its network, its shared folders and its channel for jobs."""

import getpass
import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path

from .board import Board

# A machine without virtio has only a USB network adapter, and finds all else at this address.
SERVICES_ADDRESS = "10.0.2.101"
JOBS_PORT = 563
FIRST_SHARE_PORT = 564


@dataclass(frozen=True)
class Share:
    folder: Path
    mount_point: str
    writable: bool = False

    def line(self, source: str, transport: str) -> str:
        """For /etc/shares."""
        mode = "rw" if self.writable else "ro,cache=loose"
        return f"{source} {transport},{mode} {self.mount_point}\n"


@dataclass(frozen=True)
class Devices:
    arguments: list[str]  # for QEMU, which also needs the character device `jobs`
    files: dict[str, bytes]  # for the guest's init


def escaped(value: object) -> str:
    return str(value).replace(",", ",,")


def virtio_devices(board: Board, network: str, shares: list[Share]) -> Devices:
    functions = itertools.count()

    def device(kind: str, *options: str) -> list[str]:
        place = [f"addr={board.pci_slot}.{next(functions)},multifunction=on"]
        return ["-device", ",".join([f"virtio-{kind}-{board.virtio}", *options,
                                     *(place if board.pci_slot else [])])]

    words = ["-netdev", network,
             *device("net", "netdev=net", *(["romfile="] if board.virtio == "pci" else [])),
             *device("rng"), *device("serial", "max_ports=2"),
             "-device", "virtserialport,chardev=jobs,nr=1"]
    lines = ""
    for index, share in enumerate(shares):
        words += ["-fsdev", f"local,id=share{index},path={escaped(share.folder)},"
                  f"security_model=none,readonly={'off' if share.writable else 'on'}",
                  *device("9p", f"fsdev=share{index}", f"mount_tag=share{index}")]
        lines += share.line(f"share{index}", "trans=virtio,msize=262144")
    return Devices(words, {"/etc/shares": lines.encode()})


def usb_devices(network: str, shares: list[Share]) -> Devices:
    """QEMU starts a 9p server for each mount, on a connection that nothing else can reach."""
    network += f",guestfwd=tcp:{SERVICES_ADDRESS}:{JOBS_PORT}-chardev:jobs"
    user, lines = getpass.getuser(), ""
    for port, share in enumerate(shares, FIRST_SHARE_PORT):
        server = ["diod", "--foreground", "--rfdno=0", "--wfdno=1", "--no-auth", "--nwthreads=2",
                  "--config-file=/dev/null", "--logdest=/dev/null", f"--export={share.folder}",
                  *([] if share.writable else ["--export-opts=ro"])]
        network += f",guestfwd=tcp:{SERVICES_ADDRESS}:{port}-cmd:{escaped(shlex.join(server))}"
        lines += share.line(SERVICES_ADDRESS, f"trans=tcp,port={port},msize=65536,access=any,"
                            f"uname={user},aname={share.folder}")
    return Devices(["-netdev", network, "-device", "usb-net,netdev=net"],
                   {"/etc/shares": lines.encode(),
                    "/etc/job-server": f"{SERVICES_ADDRESS} {JOBS_PORT}\n".encode()})
