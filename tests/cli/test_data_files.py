"""Pictures and arrays as other programs save them, read as those programs read them."""

import io
import struct

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image

PIXELS = np.random.default_rng(1).integers(0, 256, (5, 7, 3), dtype=np.uint8)
PICTURE = Image.fromarray(PIXELS)
MEAN, STD = np.array([4, 2, 1]), np.array([3, 5, 7])
RECORD = {
    "espalier.scale": "0.5",
    "espalier.channels": "bgr",
    "espalier.mean": "4,2,1",
    "espalier.std": "3,5,7",
}


def write_model(espalier, shape, metadata, body="y = Relu(x)", constants=""):
    graph = f"m (float[{shape}] x) => (y) {constants} {{{body}}}"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {graph}')
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, espalier.folder / "m.onnx")


def infer(espalier, file, status=0):
    flags = ["--input", file, "--output", "y.npy", "--engine", "reference"]
    result = espalier("infer", "m.onnx", *flags, status=status)
    return result.stderr if status else np.load(espalier.folder / "y.npy")


def seen(espalier, content):
    """Height x width x RGB, as a model gets them."""
    write_model(espalier, "1,3,H,W", {"espalier.scale": "1"})
    (espalier.folder / "picture").write_bytes(content)
    return infer(espalier, "picture")[0].transpose(1, 2, 0)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(blocks, order="<", **fields):
    """A TIFF file of uncompressed `blocks`, for the layouts that Pillow does not write."""
    numbers = {"width": 256, "height": 257, "bits": 258, "space": 262, "channels": 277}
    numbers |= {"rows": 278, "planar": 284, "tile_width": 322, "tile_height": 323, "format": 339}
    tags = {numbers[name]: [value] for name, value in fields.items()}
    starts, sizes = (324, 325) if "tile_width" in fields else (273, 279)
    tags[sizes] = [len(block) for block in blocks]
    tags[starts] = list(8 + np.cumsum([0, *tags[sizes][:-1]]))
    body, table = b"".join(blocks), b""
    for tag, values in sorted(tags.items()):
        packed = struct.pack(f"{order}{len(values)}I", *values)
        if len(values) > 1:
            packed, body = struct.pack(order + "I", 8 + len(body)), body + packed
        table += struct.pack(order + "HHI", tag, 4, len(values)) + packed
    start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body))
    return start + body + struct.pack(order + "H", len(tags)) + table + bytes(4)


@pytest.mark.parametrize(
    ("kind", "modes", "options"),
    [
        ("BMP", "RGB RGBA L P 1", {}),
        ("TIFF", "RGB RGBA L LA P 1 CMYK", {}),
        ("TIFF", "RGB P", {"compression": "tiff_lzw"}),
        ("TIFF", "L", {"compression": "tiff_adobe_deflate", "strip_size": 14}),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "RGB YCbCr", {"compression": "jpeg"}),
        ("WEBP", "RGB RGBA", {"lossless": True}),
        ("WEBP", "RGB", {"quality": 80}),
    ],
)
def test_a_picture_has_the_colours_that_pillow_reads(espalier, kind, modes, options):
    for mode in modes.split():
        content = saved(PICTURE.convert(mode), kind, **options)
        expected = np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
        np.testing.assert_allclose(seen(espalier, content), expected, atol=mode == "YCbCr")


def test_opencvs_files_and_top_down_bmp_are_read(espalier):
    opaque = cv2.cvtColor(PIXELS, cv2.COLOR_RGB2BGRA)
    for extension in (".bmp", ".tiff", ".webp"):
        content = cv2.imencode(extension, opaque)[1].tobytes()
        np.testing.assert_array_equal(seen(espalier, content), PIXELS)
    deep = PIXELS.astype(np.uint16) * 200
    content = cv2.imencode(".tiff", deep[..., ::-1])[1].tobytes()
    np.testing.assert_allclose(seen(espalier, content), deep / 257, rtol=1e-6)
    content = bytearray(saved(PICTURE, "BMP"))
    content[22:26] = struct.pack("<i", -5)
    np.testing.assert_array_equal(seen(espalier, content), PIXELS[::-1])


def test_tiff_may_be_tiled_in_planes_and_of_any_depth(espalier):
    pixels = np.random.default_rng(2).integers(0, 65536, (3, 20, 35))
    padded = np.pad(pixels, ((0, 0), (0, 12), (0, 13))).astype(">u2")
    tiles = [
        plane[y : y + 16, x : x + 16].tobytes()
        for plane in padded
        for y in (0, 16)
        for x in (0, 16, 32)
    ]
    shape = {"width": 35, "height": 20, "channels": 3, "tile_width": 16, "tile_height": 16}
    content = tiff(tiles, ">", bits=16, space=2, planar=2, **shape)
    np.testing.assert_allclose(seen(espalier, content), pixels.transpose(1, 2, 0) / 257, rtol=1e-6)
    from_white = tiff([b"\x0f\x30"], width=3, height=1, bits=4, space=0)
    assert seen(espalier, from_white)[0, :, 0].tolist() == [255, 0, 204]
    twelve = tiff([b"\xff\xf5\x55"], width=2, height=1, bits=12, space=1)
    np.testing.assert_allclose(seen(espalier, twelve)[0, :, 0], [255, 85], rtol=1e-6)


@pytest.mark.parametrize(("kind", "mode"), [("TIFF", "RGB"), ("TIFF", "CMYK"), ("WEBP", "RGB")])
def test_a_turned_picture_is_set_upright(espalier, kind, mode):
    for orientation, upright in {3: np.rot90(PIXELS, 2), 6: np.rot90(PIXELS, -1)}.items():
        exif = Image.Exif()
        exif[0x112] = orientation
        content = saved(PICTURE.convert(mode), kind, exif=exif, lossless=True)
        np.testing.assert_array_equal(seen(espalier, content), upright)


def test_files_that_are_not_one_whole_picture_are_refused(espalier):
    write_model(espalier, "1,3,H,W", {})
    frames = {"save_all": True, "append_images": [PICTURE.rotate(180)]}
    faults = [
        (saved(PICTURE, "TIFF", **frames), "several pages"),
        (saved(PICTURE, "WEBP", **frames), "an animation"),
        (saved(PICTURE.convert("F"), "TIFF"), "holds floats"),
        (tiff([bytes(5)], width=1, height=1, bits=8, space=1, channels=5), "5 channels"),
        (saved(PICTURE, "TGA"), "replace it with a PNG"),
        *((saved(PICTURE, kind)[:-9], "truncated") for kind in ("BMP", "TIFF", "WEBP")),
    ]
    for content, cause in faults:
        (espalier.folder / "picture").write_bytes(content)
        message = infer(espalier, "picture", status=2)
        assert message.startswith("error: picture: ")
        assert cause in message


def test_masks_of_every_format_give_their_numbers(espalier):
    """The model's class is the picture's grey, so only the right labels score 1."""
    weights = "<float[3,1,1,1] w = {0, 255, 510}, float[3] b = {0, -0.5, -2}>"
    write_model(espalier, "1,1,5,7", {}, "y = Conv(x, w, b)", weights)
    truth = PIXELS[..., 0] % 3
    grey = Image.fromarray(truth)
    indexed = Image.frombytes("P", grey.size, truth.tobytes())
    indexed.putpalette([9, 9, 200, 0, 0, 0, 200, 9, 9])
    masks = [saved(image, kind) for image in (grey, indexed) for kind in ("BMP", "TIFF", "PNG")]
    masks += [saved(grey.convert(mode), "TIFF") for mode in ("I;16", "I", "F")]
    masks.append(saved(grey, "WEBP", lossless=True))
    for part in ("images", "annotations"):
        (espalier.folder / "set" / part / "validation").mkdir(parents=True)
    for i, mask in enumerate(masks):
        grey.save(espalier.folder / f"set/images/validation/{i}.bmp")
        (espalier.folder / f"set/annotations/validation/{i}.mask").write_bytes(mask)
    (espalier.folder / "c.yaml").write_text("data: {format: masks, path: set}")
    command = ["eval", "m.onnx", "--config", "c.yaml"]
    scores = espalier.json(*command)
    assert (scores["mean_iou"], scores["samples"]) == (1, len(masks))
    (espalier.folder / "set/annotations/validation/0.mask").write_bytes(saved(grey, "WEBP"))
    assert "0.mask: is a JPEG or another lossy file" in espalier.error(*command)


def test_infer_takes_integers_as_a_data_set_does_and_floats_as_they_are(espalier):
    write_model(espalier, "N,3,5,7", RECORD, "y = Add(x, x)")
    expected = 2 * ((PIXELS[..., ::-1] * 0.5 - MEAN) / STD).transpose(2, 0, 1)[None]
    planes = PIXELS.transpose(2, 0, 1)
    for array in (planes[None], PIXELS[None], planes, PIXELS, planes[None].astype(np.int16)):
        np.save(espalier.folder / "x.npy", array)
        np.testing.assert_allclose(infer(espalier, "x.npy"), expected, atol=1e-4)
    np.savez_compressed(espalier.folder / "x.npz", pixels=PIXELS)
    np.testing.assert_allclose(infer(espalier, "x.npz"), expected, atol=1e-4)
    np.save(espalier.folder / "x.npy", np.float32(planes[None]))
    np.testing.assert_array_equal(infer(espalier, "x.npy"), 2.0 * planes[None])


def test_with_no_record_bytes_are_a_pictures_except_to_a_filter(espalier):
    np.save(espalier.folder / "x.npy", PIXELS.transpose(2, 0, 1))
    write_model(espalier, "N,1,5,7", {}, "y = Conv(x, w)", "<float[1,1,1,1] w = {1}>")
    expected = PIXELS.transpose(2, 0, 1)[:, None]
    np.testing.assert_allclose(infer(espalier, "x.npy"), expected / 255, rtol=1e-6)
    np.save(espalier.folder / "x.npy", expected)
    write_model(espalier, "N,1,5,7", {})
    np.testing.assert_array_equal(infer(espalier, "x.npy"), expected)


# Three of the test split's four labels are right, and none of the others.
X, Y = np.eye(4, dtype=np.uint8), np.array([0, 1, 2, 0])
OTHER_X, OTHER_Y = np.tile(X, (5, 1)), np.tile([1, 2, 3, 0], 5)
LAYOUTS = {
    "keras": {"mnist.npz": {"x_train": OTHER_X, "y_train": OTHER_Y, "x_test": X, "y_test": Y}},
    "medmnist": {
        "a.npz": {"val_images": OTHER_X, "val_labels": OTHER_Y, "test_images": X, "test_labels": Y}
    },
    "by split": {"train.npz": {"x": OTHER_X, "y": OTHER_Y}, "Test.npz": {"X": X, "labels": Y}},
    "unnamed": {"test_data.npz": {"arr_0": X, "arr_1": Y}},
    "kmnist": {"k-test-imgs.npz": {"arr_0": X}, "k-test-labels.npz": {"arr_0": Y}},
    "valid": {"train_x.npy": OTHER_X, "train_y.npy": OTHER_Y, "X_valid.npy": X, "y_valid.npy": Y},
    "strays": {"test_x.npy": X, "test_y.npy": Y, "x.npy": OTHER_X, "y.npy": OTHER_Y},
    "mixed": {"train_x.npy": OTHER_X, "train_y.npy": OTHER_Y, "eval.npz": {"x": X, "y": Y}},
    "folders": {"train/x.npy": OTHER_X, "train/y.npy": OTHER_Y, "test/x.npy": X, "test/y.npy": Y},
}


def write_arrays(espalier, files):
    write_model(espalier, "N,4", {})
    (espalier.folder / "c.yaml").write_text("data: {format: npy, path: set}")
    for name, content in files.items():
        path = espalier.folder / "set" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, **content) if name.endswith("z") else np.save(path, content)
    return ["eval", "m.onnx", "--config", "c.yaml"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_test_split_is_found_among_arrays(espalier, layout):
    scores = espalier.json(*write_arrays(espalier, LAYOUTS[layout]))
    assert (scores["accuracy"], scores["samples"]) == (0.75, 4)


def test_a_stray_array_is_not_taken_for_targets(espalier):
    command = write_arrays(espalier, {"train_x.npy": OTHER_X, "y.npy": OTHER_Y})
    assert "the data has no targets" in espalier.error(*command)


def test_doubtful_or_damaged_archives_are_refused(espalier):
    command = write_arrays(espalier, {"a.npz": {"x": OTHER_X, "y": OTHER_Y}, "b.npz": {"x": X}})
    assert "both a.npz[x] and b.npz[x] could be" in espalier.error(*command)
    command += ["--set", "data={format: npz, path: set/a.npz}"]
    assert espalier.json(*command)["samples"] == 2

    path = espalier.folder / "set/a.npz"
    np.savez(path, pics=X, y=Y)
    assert "it has a.npz[pics], a.npz[y]" in espalier.error(*command)
    np.savez(path, x=OTHER_X, y=OTHER_Y, test_pics=X)
    assert "save the array under the name test_x" in espalier.error(*command)
    np.savez(path, x=OTHER_X, y=OTHER_Y)
    content = path.read_bytes()
    path.write_bytes(content.replace(X.tobytes(), X[::-1].tobytes(), 1))
    assert "CRC error" in espalier.error(*command)
    path.write_bytes(content[:-30])
    assert "truncated" in espalier.error(*command)
