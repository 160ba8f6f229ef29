"""The agent's Kconfig options, and an agent built with one of them changed."""

from pathlib import Path

import kconfiglib

from .base import BUILD, ROOT
from .board import build_agent


def switches() -> dict[str, kconfiglib.Symbol]:
    """The options that a user can set."""
    kconfig = kconfiglib.Kconfig(str(ROOT / "Kconfig"))
    return {symbol.name: symbol for symbol in kconfig.unique_defined_syms
            if symbol.orig_type == kconfiglib.BOOL and symbol.nodes[0].prompt}


def agent_with(board: str, **options: bool) -> Path:
    name = "-".join(f"{'' if on else 'no-'}{option.lower()}" for option, on in options.items())
    defconfig = BUILD / "configs" / f"{name}_defconfig"
    defconfig.parent.mkdir(parents=True, exist_ok=True)
    defconfig.write_text("".join(f"CONFIG_{option}={'y' if on else 'n'}\n"
                                 for option, on in options.items()))
    return build_agent(board, defconfig)
