"""The requests that TF Serving sends to a version before it lets traffic in."""

from pathlib import Path

import tensorflow as tf
from google.protobuf import descriptor_pb2, message_factory, text_format

WARM_UP = Path("assets.extra", "tf_serving_warmup_requests")

Requests = dict[str, dict[str, tf.Tensor]]  # By signature, and then by input.

# The few fields of Serving's `PredictionLog` that are needed. Its own package would tie kdc to one line of
# TensorFlow releases. On the wire, a map is a list of entries and a `TensorProto` is bytes.
_SCHEMA = """
name: "warm_up.proto"
message_type { name: "Log" field { name: "predict_log" number: 6 type_name: "Predict" } }
message_type { name: "Predict" field { name: "request" number: 1 type_name: "Request" } }
message_type {
  name: "Request"
  field { name: "model_spec" number: 1 type_name: "Spec" }
  field { name: "inputs" number: 2 type_name: "Input" label: LABEL_REPEATED }
}
message_type { name: "Spec" field { name: "signature_name" number: 3 type: TYPE_STRING } }
message_type {
  name: "Input"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "tensor" number: 2 type: TYPE_BYTES }
}
"""
_Log = message_factory.GetMessages([text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())])["Log"]


def write_warm_up(version: Path, requests: Requests) -> None:
    (version / WARM_UP).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(version / WARM_UP)) as records:
        for signature, inputs in requests.items():
            request = (log := _Log()).predict_log.request
            request.model_spec.signature_name = signature
            for name, tensor in inputs.items():
                request.inputs.add(name=name, tensor=tf.io.serialize_tensor(tensor).numpy())
            records.write(log.SerializeToString())


def read_warm_up(version: Path) -> Requests:
    """A request of one row for each signature: `loaded.signatures[name](**inputs)` answers it."""
    records = tf.data.TFRecordDataset(str(version / WARM_UP)).as_numpy_iterator()
    requests = (_Log.FromString(record).predict_log.request for record in records)
    return {
        request.model_spec.signature_name: {given.name: _tensor(given.tensor) for given in request.inputs}
        for request in requests
    }


def _tensor(serialised: bytes) -> tf.Tensor:
    proto = tf.make_tensor_proto(0)  # TensorFlow does not export the class.
    proto.ParseFromString(serialised)
    return tf.io.parse_tensor(serialised, proto.dtype)
