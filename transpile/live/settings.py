"""What `transpile.install` was told, in a form that child processes inherit."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from transpile.core.storage import data_folder
from transpile.core.user_options import make_options
from transpile.options import Options, TargetName

VARIABLE = "TRANSPILE_INSTALL"


@dataclass(frozen=True)
class Settings:
    target: TargetName
    device: str | None = None
    options: Options = field(default_factory=Options)
    learn: str | None = None
    """The folder for whose source files the kernels that run are saved."""
    plugins: tuple[str, ...] = ()
    """Functions, as `module:name`, that each process calls with its `Site` when it first needs one."""

    def environment(self) -> dict[str, str]:
        """The variables under which any Python process starts with these settings installed."""
        startup = str(data_folder("templates") / "python" / "startup")
        others = [
            folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder not in ("", startup)
        ]
        text = json.dumps(asdict(self), default=lambda path: str(Path(path).absolute()))
        return {VARIABLE: text, "PYTHONPATH": os.pathsep.join((startup, *others))}

    @classmethod
    def inherited(cls) -> "Settings":
        given = json.loads(os.environ[VARIABLE])
        options = {name: tuple(item) if isinstance(item, list) else item for name, item in given["options"].items()}
        return cls(**given | {"options": make_options(**options), "plugins": tuple(given["plugins"])})
