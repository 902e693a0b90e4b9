"""Loads the compiled module, and says what to install if it cannot."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# cmake/Install.cmake has the same for the .deb.
NEEDED = (
    "libclblast1 libfmt9 libjpeg62-turbo liblmdb0 libonnx1 libopenblas0-serial libpng16-16 "
    "libprotobuf32 libstb0 libtiff6 libutf8proc2 libwebpdemux2 libyaml-cpp0.7 libzip4 "
    "pocl-opencl-icd"
)

try:
    from espalier import _native as native
except ImportError as error:
    raise ImportError(
        f"Espalier cannot load: {error}\n  on Debian 12: apt install {NEEDED}"
    ) from None

native.start(PACKAGE)
VERSION = native.version

__all__ = ["PACKAGE", "VERSION", "native"]
