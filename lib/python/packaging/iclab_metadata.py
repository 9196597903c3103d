"""The parts of pyproject.toml that the CMake files already state: the version and the commands."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[3]


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    (version,) = re.findall(r"project\(iclab VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    (scripts,) = re.findall(r"set\(scripts (.*)\)", (ROOT / "tools/CMakeLists.txt").read_text())
    commands = [Path(path).stem for path in (*ROOT.glob("tools/*.cpp"), *scripts.split())]
    return {"version": version, "scripts": dict.fromkeys(sorted(commands), "iclab.tools:main")}
