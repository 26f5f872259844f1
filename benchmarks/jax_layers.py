"""The three public layers on Keras's JAX back end: a GPU's outputs and gradients against the CPU's.

KERAS_BACKEND=jax python -m benchmarks.jax_layers
"""

import jax
import keras
import numpy as np

from kdc.layers import ContextSelectionAttention, EnablementAttention, PeepholeCoupledLSTMCell

RANDOM = np.random.default_rng(0)
STATES, TURNS = (RANDOM.normal(size=shape).astype("float32") for shape in ((32, 64), (32, 20, 64)))
ENABLED = RANDOM.integers(-1, 100, (32, 8)).astype("int32")
CASES = {
    "cell": (lambda: keras.layers.Bidirectional(keras.layers.RNN(PeepholeCoupledLSTMCell(64))), [TURNS]),
    "enablement, sigmoid": (lambda: EnablementAttention(100), [STATES, ENABLED]),
    "enablement, softmax": (lambda: EnablementAttention(100, "softmax"), [STATES, ENABLED]),
    "context, concat": (ContextSelectionAttention, [STATES, TURNS]),
    "context, bilinear": (lambda: ContextSelectionAttention("bilinear"), [STATES, TURNS]),
}


def differentiate(make, inputs, policy, device):
    """The outputs, and then the gradient of their squares for each weight."""
    keras.config.set_dtype_policy(policy)
    layer, random = make(), np.random.default_rng(1)
    layer(*inputs)
    weights = [random.normal(0, 0.1, weight.shape).astype("float32") for weight in layer.trainable_variables]
    fixed = [np.asarray(variable) for variable in layer.non_trainable_variables]

    def loss(weights, inputs):
        outputs = jax.tree.leaves(layer.stateless_call(weights, fixed, *inputs)[0])
        return sum((each.astype("float32") ** 2).sum() for each in outputs), outputs

    gradients, outputs = jax.jit(jax.grad(loss, has_aux=True))(*jax.device_put((weights, inputs), device))
    assert outputs[0].devices() == {device}
    return [np.asarray(each, "float32") for each in (*outputs, *gradients)]


if __name__ == "__main__":
    jax.config.update("jax_default_matmul_precision", "highest")
    [cpu], [gpu, *_] = jax.devices("cpu"), jax.devices("gpu")
    print(f"{gpu.device_kind}: the largest relative error of an output or a gradient")
    for name, case in CASES.items():
        wanted = differentiate(*case, "float32", cpu)
        for policy in ("float32", "mixed_bfloat16"):
            pairs = zip(differentiate(*case, policy, gpu), wanted, strict=True)
            error = np.max([np.linalg.norm(found - own) / np.linalg.norm(own) for found, own in pairs])
            print(f"{name:<20} {policy:<15} {error:.1e}")
