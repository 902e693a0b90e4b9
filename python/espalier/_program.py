"""The `espalier` command of an installed wheel."""

import os
import sys

from espalier._library import PACKAGE


def main() -> None:
    os.execv(PACKAGE / "bin/espalier", sys.argv)
