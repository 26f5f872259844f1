"""The server's configs, and the requests in docs/serving.md."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path
from unittest import mock

import pytest
import tensorflow as tf
import yaml
from google.protobuf import descriptor_pb2, message_factory, text_format
from tensorflow_serving.apis.predict_pb2 import PredictResponse
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from kdc.serving.examples import example_of

ROOT = Path(__file__).parents[2]
DEPLOYMENT, MODELS = ROOT / "pipelines/serving", ROOT / "saved_models/models.config"
PAGE = (ROOT / "docs/serving.md").read_text()
CURLS = [shlex.split(found.replace("\\\n", "")) for found in re.findall(r"^curl .*?'$", PAGE, re.M | re.S)]
[GRPC] = re.findall(r"```python\n(.*?)```", PAGE, re.S)
FIXTURES = {"router": "router", "dialogue": "speaker", "linker": "linker"}

# From Serving's session_bundle_config.proto, which tensorflow-serving-api does not hold.
BATCHING = """
name: "batching.proto"
message_type { name: "Int64Value" field { name: "value" number: 1 type: TYPE_INT64 } }
message_type {
  name: "BatchingParameters"
  field { name: "max_batch_size" number: 1 type_name: "Int64Value" }
  field { name: "batch_timeout_micros" number: 2 type_name: "Int64Value" }
  field { name: "max_enqueued_batches" number: 3 type_name: "Int64Value" }
  field { name: "num_batch_threads" number: 4 type_name: "Int64Value" }
}
"""


def test_the_model_config_serves_what_the_pipelines_push():
    configs = text_format.Parse(MODELS.read_text(), ModelServerConfig()).model_config_list.config
    pushed = [Path(yaml.safe_load(path.read_text())["output"]).name for path in ROOT.glob("pipelines/*.yaml")]
    assert {(config.name, config.base_path, config.model_platform) for config in configs} == {
        (name, f"/models/{name}", "tensorflow") for name in pushed
    }


def test_the_batching_config_parses():
    schema = text_format.Parse(BATCHING, descriptor_pb2.FileDescriptorProto())
    parameters = message_factory.GetMessages([schema])["BatchingParameters"]()
    text_format.Parse((DEPLOYMENT / "batching.config").read_text(), parameters)
    assert f"up to {parameters.max_batch_size.value} rows" in PAGE


def test_the_compose_file_mounts_its_configs_and_is_closed_to_other_machines():
    [service] = yaml.safe_load((DEPLOYMENT / "compose.yaml").read_text())["services"].values()
    assert service["platform"] == "linux/amd64"
    assert service["ports"] == ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]
    flags = dict(flag.split("=") for flag in service["command"])
    mounts = [volume.split(":") for volume in service["volumes"]]
    assert {mode for *_, mode in mounts} == {"ro"}
    for flag, file in {
        "--model_config_file": MODELS,
        "--batching_parameters_file": DEPLOYMENT / "batching.config",
    }.items():
        [source] = [flags[flag].replace(at, own, 1) for own, at, _ in mounts if flags[flag].startswith(at)]
        assert (DEPLOYMENT / source).samefile(file)


def answer_to(curl, served):
    """What the signature makes of a documented command's one row."""
    _, url, option, body = curl
    model, verb = re.fullmatch(r"http://127\.0\.0\.1:8501/v1/models/(\w+):(predict|classify)", url).groups()
    request = json.loads(body)
    name = request.pop("signature_name", "serving_default")
    [row] = request.pop("examples" if verb == "classify" else "instances")
    assert (option, request) == ("-d", {})
    if verb == "classify":
        row = {
            "inputs": example_of({key: [one] if isinstance(one, str) else one for key, one in row.items()})
        }
    outputs = served(FIXTURES[model], name, **{key: [value] for key, value in row.items()})
    return {key: values.tolist()[0] for key, values in outputs.items()}


def test_the_documented_rest_requests_fit_the_signatures(served):
    plain, limited, classified, ranked, selected = (answer_to(curl, served) for curl in CURLS)
    assert plain["domain"] == limited["domain"] == classified["classes"][0] == "sky_b"
    assert ranked["scores"][0] > ranked["scores"][1] > ranked["scores"][2] == -1e9
    assert selected["keep"][:2] == [0, -1]


def test_the_documented_grpc_request_fits_its_signature(served):
    def predict(request, timeout):
        inputs = {key: tf.make_ndarray(tensor).tolist() for key, tensor in request.inputs.items()}
        outputs = served(FIXTURES[request.model_spec.name], request.model_spec.signature_name, **inputs)
        return PredictResponse(
            outputs={key: tf.make_tensor_proto(one.tolist()) for key, one in outputs.items()}
        )

    with mock.patch("grpc.insecure_channel") as connect:
        connect.return_value.__enter__.return_value.unary_unary.return_value = predict
        exec(GRPC, names := {})
    assert names["domain"] == "sky_b"


@pytest.fixture
def model_server(exported, tmp_path):
    """The gRPC and REST addresses of the real server, with the project's configs."""
    for name, fixture in FIXTURES.items():
        shutil.copytree(exported(fixture).parent, tmp_path / name)
    (config := tmp_path / "models.config").write_text(
        MODELS.read_text().replace('"/models/', f'"{tmp_path}/')
    )
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        grpc_port, rest_port = one.getsockname()[1], other.getsockname()[1]
    command = [
        "tensorflow_model_server",
        f"--port={grpc_port}",
        f"--rest_api_port={rest_port}",
        f"--model_config_file={config}",
        "--enable_batching=true",
        f"--batching_parameters_file={DEPLOYMENT / 'batching.config'}",
        "--enable_signature_method_name_check=true",
        "--max_num_load_retries=0",
    ]
    with subprocess.Popen(command) as server:
        try:
            for _ in range(600):  # The ports open once the models are loaded and warm.
                with socket.socket() as probe:
                    if server.poll() is not None or probe.connect_ex(("127.0.0.1", rest_port)) == 0:
                        break
                time.sleep(0.5)
            assert server.poll() is None, "The server could not start."
            yield f"127.0.0.1:{grpc_port}", f"127.0.0.1:{rest_port}"
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="TF Serving is not on PATH.")
def test_tf_serving_answers_the_documented_requests(model_server, served):
    grpc_address, rest_address = model_server
    for curl in CURLS:
        command = [part.replace("127.0.0.1:8501", rest_address) for part in curl]
        answer = json.loads(subprocess.check_output([*command, "--noproxy", "*"], timeout=60))
        assert "error" not in answer, answer
        if "results" in answer:
            row = dict(
                zip(("classes", "scores"), map(list, zip(*answer["results"][0], strict=True)), strict=True)
            )
        else:
            [row] = answer["predictions"]
        expected = answer_to(curl, served)
        if len(expected) == 1:  # REST leaves out the name of a lone output.
            row = dict.fromkeys(expected, row)
        assert row == {key: pytest.approx(values, rel=1e-4, abs=1e-5) for key, values in expected.items()}

    exec(GRPC.replace("127.0.0.1:8500", grpc_address), names := {})
    assert names["domain"] == "sky_b"
