#!/usr/bin/env python3
"""Makes the folder `practice`, with a trained model and labelled pictures to try the guides on.

The pictures are from Zalando Research's Fashion-MNIST, in Debian's dataset-fashion-mnist. It needs
`espalier` on the PATH, and nothing beyond Python's own library.
"""

import gzip
import shutil
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
PRACTICE = Path("practice")
CLASSES = "t-shirt trouser pullover dress coat sandal shirt sneaker bag ankle-boot"
PICTURES = 5000
SIDE = 28


def png_of(pixels: bytes) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">II5B", SIDE, SIDE, 8, 0, 0, 0, 0)  # Grey, of 8 bits.
    rows = b"".join(b"\0" + pixels[at : at + SIDE] for at in range(0, len(pixels), SIDE))
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def write_pictures() -> None:
    images = gzip.decompress((FASHION_MNIST / "t10k-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((FASHION_MNIST / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:]
    names = CLASSES.split()

    def write(number: int, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png_of(images[number * SIDE**2 : (number + 1) * SIDE**2]))

    for number in range(PICTURES):
        split = "test" if number % 5 == 0 else "train"
        write(number, PRACTICE / f"pictures/{split}/{names[labels[number]]}/{number}.png")
    write(labels.index(names.index("trouser"), PICTURES), PRACTICE / "photo.png")


def train_model() -> None:
    config = Path(__file__).with_name("train.yaml")
    with tempfile.TemporaryDirectory() as run:
        flags = ["--set", f"data.path={PRACTICE}/pictures", "--out", run]
        subprocess.run(["espalier", "run", config, *flags], stdout=subprocess.DEVNULL, check=True)
        shutil.copy(f"{run}/model.onnx", PRACTICE)


if __name__ == "__main__":
    if not FASHION_MNIST.is_dir():
        sys.exit(f"error: {FASHION_MNIST} is missing\n  run scripts/install-packages data")
    if not shutil.which("espalier"):
        sys.exit("error: espalier is not on the PATH\n  run export PATH=$PWD/build/bin:$PATH")
    if not (PRACTICE / "model.onnx").exists():
        write_pictures()
        train_model()
    print(f"{PRACTICE}/ has model.onnx, pictures/ and photo.png")
