"""What a Python needs to import the package from the source, and use the product that was built."""

import os

from product import CCSHIM, ROOT

NOTEBOOK = ROOT / "tests/support/notebook.py"
NOTEBOOK_PYTHON = ROOT / "build/notebook-tools/bin/python"
VARIABLES = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT / "scripts/python"), os.environ.get("PYTHONPATH")])),
    "PATH": f"{CCSHIM.parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "1",
}
