"""Users' own Python, named as `module:attribute`."""

import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from probe_assets.core.errors import ProbeError, describe


def is_plugin(reference: str) -> bool:
    return re.fullmatch(r"[^\W\d][\w.]*:[^\W\d][\w.]*", reference) is not None


def load_plugin(reference: str, folder: Path) -> Any:
    """Modules in `folder`, where the command was run, are found as well as installed ones."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return pkgutil.resolve_name(reference)
    except (Exception, SystemExit) as error:
        remedy = "Run from the module's folder, or install it, and check the name after the colon."
        raise ProbeError(reference, f"cannot be imported ({describe(error)})", remedy) from error
