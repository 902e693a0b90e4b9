"""LMDB databases of Caffe's Datum records, written by Python's `lmdb` and Protocol Buffers."""

import lmdb
from google.protobuf import descriptor_pb2, message_factory

FIELD = descriptor_pb2.FieldDescriptorProto
KINDS = {
    "channels": FIELD.TYPE_INT32,
    "height": FIELD.TYPE_INT32,
    "width": FIELD.TYPE_INT32,
    "data": FIELD.TYPE_BYTES,
    "label": FIELD.TYPE_INT32,
    "float_data": FIELD.TYPE_FLOAT,
    "encoded": FIELD.TYPE_BOOL,
}


def datum_class():
    file = descriptor_pb2.FileDescriptorProto(name="datum.proto")
    message = file.message_type.add(name="Datum")
    for number, (name, kind) in enumerate(KINDS.items(), 1):
        label = FIELD.LABEL_REPEATED if name == "float_data" else FIELD.LABEL_OPTIONAL
        message.field.add(name=name, number=number, type=kind, label=label)
    return message_factory.GetMessages([file])["Datum"]


Datum = datum_class()


def raw(picture, label=0):
    """Of height x width, or that x RGB. Caffe stores planes, with blue first."""
    planes = picture[None] if picture.ndim == 2 else picture.transpose(2, 0, 1)[::-1]
    channels, height, width = planes.shape
    return Datum(
        channels=channels, height=height, width=width, data=planes.tobytes(), label=int(label)
    ).SerializeToString()


def encoded(file_bytes, label=0):
    return Datum(data=file_bytes, label=int(label), encoded=True).SerializeToString()


def write_database(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with lmdb.open(str(path), map_size=10**12) as database, database.begin(write=True) as writing:
        for number, record in enumerate(records):
            writing.put(f"{number:08}".encode(), record)
