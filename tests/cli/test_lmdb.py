"""LMDB databases, against the same pictures in folders."""

import io
import os
import shutil
import subprocess

import numpy as np
import pytest
import yaml
from PIL import Image

from tests.conftest import PROGRAM
from tests.support.datums import Datum, encoded, raw, write_database
from tests.support.small_models import run

CONV = "{conv: {channels: 4, kernel: 3, pad: 1}}"
CLASSIFIER = f"model={{input: [3, 8, 8], layers: [{CONV}, {{linear: {{features: 3}}}}]}}"
SEGMENTER = f"model={{input: [3, 8, 8], layers: [{CONV}]}}"
TRAINING = ["stages=[{iterations: 4, batch: 4, optimizer: {lr: 0.05}}]", "accuracy_floor=none"]
VARIED = "crop: 8, flip: true, channels: bgr, mean: [0.1, 0.4, 0.7]"


def pictures(seed, count=12, size=(9, 11)):
    return np.random.default_rng(seed).integers(0, 256, (count, *size, 3), np.uint8)


def png(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png(picture))


def trained(espalier, out, model, data):
    """The weights, through their outputs, and the scores."""
    report = run(espalier, model, f"data={{{data}, {VARIED}}}", *TRAINING, out=out)["export"]
    x = np.random.default_rng(1).random((2, 3, 8, 8), np.float32)
    return espalier.infer(f"{out}/model.onnx", x).tolist(), report["accuracy"], report["samples"]


def test_raw_and_encoded_records_train_as_the_pictures_do_in_folders(espalier):
    for seed, split in enumerate(["train", "test"]):
        for i, picture in enumerate(pictures(seed)):
            save(espalier.folder / f"folders/{split}/{i % 3}/{i}.png", picture)
        records = [
            raw(picture, i % 3) if i % 2 else encoded(png(picture), i % 3)
            for i, picture in enumerate(pictures(seed))
        ]
        write_database(espalier.folder / split, records)
    before = {file: file.stat().st_mtime_ns for file in (espalier.folder / "train").iterdir()}
    assert trained(
        espalier, "a", CLASSIFIER, "format: lmdb, path: train, test_path: test/data.mdb"
    ) == trained(espalier, "b", CLASSIFIER, "format: folder, path: folders")
    assert before == {file: file.stat().st_mtime_ns for file in before}
    scores = espalier.json("eval", "a/model.onnx", "--data", "test/data.mdb")
    assert scores["samples"] == 12 and scores["accuracy"] is not None


def test_pairs_of_pictures_and_masks_train_as_they_do_in_folders(espalier):
    for seed, split in enumerate(["train", "test"]):
        masks = pictures(seed)[..., 0] % 5
        masks[masks == 4] = 255
        for i, (picture, mask) in enumerate(zip(pictures(seed), masks, strict=True)):
            save(espalier.folder / f"folders/{split}/images/{i}.png", picture)
            save(espalier.folder / f"folders/{split}/masks/{i}.png", mask)
        write_database(espalier.folder / split, map(raw, pictures(seed)))
        records = [raw(mask) if i % 2 else encoded(png(mask)) for i, mask in enumerate(masks)]
        write_database(espalier.folder / f"{split}_masks", records)
    paths = "path: train, masks_path: train_masks, test_path: test, test_masks_path: test_masks"
    assert trained(
        espalier, "a", SEGMENTER, f"format: lmdb, {paths}, ignore_label: 255"
    ) == trained(espalier, "b", SEGMENTER, "format: masks, path: folders, ignore_label: 255")


def refusal(espalier, data="", model=CLASSIFIER):
    changes = [model, f"data={{format: lmdb, path: db, test_last: 2, {data}}}", *TRAINING]
    return espalier.error("run", "run.yaml", "--out", "out", *(f"--set={c}" for c in changes))


PICTURE = pictures(1, size=(8, 8))[0]


@pytest.mark.parametrize(
    ("record", "fault"),
    [
        (raw(PICTURE)[:100], "is damaged"),
        (b"", "is damaged"),
        (b"\x80\x04pickled", "is damaged"),
        (raw(PICTURE)[:4] + b"\x18\x09" + raw(PICTURE)[6:], "is 3x8x9, and has 192 bytes"),
        (raw(PICTURE[..., 0]), "has 1 channels, and the model takes 3"),
        (raw(PICTURE, 3), "has the label 3"),
        (raw(PICTURE, -1), "has the label -1"),
        (encoded(png(PICTURE)[:60]), ""),
        (encoded(png(PICTURE)[:50] + bytes(20) + png(PICTURE)[70:]), ""),
        (Datum(channels=1, height=1, width=1, float_data=[1]).SerializeToString(), "holds floats"),
    ],
    ids=range(10),
)
def test_a_damaged_record_is_named_by_its_key(espalier, record, fault):
    records = [raw(PICTURE, i % 3) for i in range(6)]
    write_database(espalier.folder / "db", [*records[:2], record, *records[3:]])
    said = refusal(espalier)
    assert "db: record '00000002'" in said and fault in said


def test_a_record_whose_size_leads_out_of_the_file_is_named(espalier):
    write_database(espalier.folder / "db", [raw(PICTURE, i % 3) for i in range(6)])
    file = espalier.folder / "db/data.mdb"
    stored = bytearray(file.read_bytes())
    # A node has its value's size, its flags and its key's size, and then the key.
    node = stored.index(b"00000002") - 8
    stored[node : node + 4] = (len(stored) - 100).to_bytes(4, "little")
    file.write_bytes(stored)
    assert "record '00000002': is damaged" in refusal(espalier)


def test_a_database_that_is_empty_cut_short_or_none_at_all_is_refused(espalier):
    write_database(espalier.folder / "db", [])
    assert "has no records" in refusal(espalier)
    write_database(espalier.folder / "db", map(raw, pictures(1, 200)))
    file = espalier.folder / "db/data.mdb"
    os.truncate(file, file.stat().st_size // 2)
    assert "is cut short" in refusal(espalier)
    for text in "", "text" * 5000:
        file.write_text(text)
        assert "cannot be read as LMDB" in refusal(espalier)
    file.unlink()
    assert "is not an LMDB database" in refusal(espalier)
    shutil.rmtree(espalier.folder / "db")
    write_database(espalier.folder / "db", map(raw, pictures(1)))
    assert "gone: is not there" in refusal(espalier, "masks_path: gone", SEGMENTER)


def test_masks_must_pair_with_the_pictures(espalier):
    write_database(espalier.folder / "db", map(raw, pictures(1)))
    write_database(espalier.folder / "few", map(raw, pictures(1, 11)[..., 0] % 4))
    write_database(espalier.folder / "small", map(raw, pictures(1, size=(9, 9))[..., 0] % 4))
    assert "has 11 masks" in refusal(espalier, "masks_path: few", SEGMENTER)
    assert "small: record '00000000': is 9x9" in refusal(espalier, "masks_path: small", SEGMENTER)
    assert "a mask has one" in refusal(espalier, "masks_path: db", SEGMENTER)
    assert "goes with both" in refusal(espalier, "masks_path: few, test_path: db", SEGMENTER)


def test_memory_does_not_grow_with_the_database(espalier):
    picture = pictures(1, 1, (256, 256))[0]

    def peak_kb(count):
        write_database(espalier.folder / f"db{count}", (raw(picture, i % 3) for i in range(count)))
        data = f"data={{format: lmdb, path: db, test_path: db{count}, crop: 8}}"
        # It reports its own peak, which no parent's can raise.
        timed = ["/usr/bin/time", "--format=%M", PROGRAM, "eval", "out/model.onnx"]
        timed += ["--config", "run.yaml", f"--set={data}", f"--set={CLASSIFIER}"]
        # AddressSanitizer would hold on to 256 MB of what has been freed.
        env = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        said = subprocess.run(
            timed, cwd=espalier.folder, env=env, capture_output=True, text=True, check=True
        )
        shutil.rmtree(espalier.folder / f"db{count}")
        return int(said.stderr.split()[-1])

    run(espalier, CLASSIFIER, "data=null", "stages=[]")
    assert peak_kb(1200) < peak_kb(200) + 20_000  # The second has 197 MB fewer.


@pytest.mark.parametrize("name", ["cifar10", "cityscapes"])
def test_tis_solvers_train_from_the_databases_that_they_name(espalier, reference_data, name):
    folder = shutil.copytree(reference_data / "jacinto" / name, espalier.folder / name)
    folder.chmod(0o755)
    images = pictures(1, 20, (32, 32))
    changes = ["stages.prune.iterations=3", "stages.prune.batch=2", "stages.prune.sparsity=null"]
    if name == "cifar10":
        write_database(folder / "data/cifar10_train_lmdb", map(raw, images, np.arange(20) % 10))
        expected = {"path": "cifar10/data/cifar10_train_lmdb"}
    else:
        write_database(folder / "data/train-image-lmdb", map(raw, images))
        write_database(folder / "data/train-label-lmdb", map(raw, images[..., 0] % 5))
        expected = {"masks_path": "cityscapes/data/train-label-lmdb"}
        changes += ["data.crop=32", "model.input=[3, 32, 32]"]
    espalier("convert", folder / "solver.prototxt", "-o", "run.yaml", "--force")
    data = yaml.safe_load((espalier.folder / "run.yaml").read_text())["data"]
    assert data.items() >= (expected | {"format": "lmdb"}).items()
    (stage,) = run(espalier, *changes, "accuracy_floor=none")["stages"]
    assert stage["iterations"] == 3 and stage["images_per_second"] > 0


@pytest.mark.parametrize("apart", [False, True])
def test_convert_finds_the_test_database(espalier, apart):
    def data_layer(name, phase):
        return f"""layer {{ name: "data" type: "Data" top: "data" top: "label"
            include {{ phase: {phase} }} transform_param {{ crop_size: 8 }}
            data_param {{ source: "moved/{name}/" backend: LMDB batch_size: 2 }} }}"""

    rest = """layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
                      inner_product_param { num_output: 3 } }
        layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"""
    tests = data_layer("b", "TEST")
    files = {
        "net": data_layer("a", "TRAIN") + ("" if apart else tests) + rest,
        "test": tests + rest,
        "solver": "max_iter: 2 base_lr: 0.01 "
        + (
            'train_net: "net.prototxt" test_net: "test.prototxt"'
            if apart
            else 'net: "net.prototxt"'
        ),
    }
    for name, text in files.items():
        (espalier.folder / f"{name}.prototxt").write_text(text)
    espalier("convert", "solver.prototxt", "-o", "without.yaml")
    assert "moved/a/ was not found" in (espalier.folder / "without.yaml").read_text()
    for name in "ab":
        write_database(espalier.folder / name, map(raw, pictures(1), np.arange(12) % 3))
    espalier("convert", "solver.prototxt", "-o", "c.yaml")
    data = yaml.safe_load((espalier.folder / "c.yaml").read_text())["data"]
    assert (data["format"], data["path"], data["test_path"]) == ("lmdb", "a", "b")
