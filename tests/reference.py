"""The papers' equations in plain NumPy, a row and a step at a time."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def selu(x):
    return 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x))


def log_loss(targets, probabilities):
    return -np.sum(targets * np.log(probabilities) + (1 - targets) * np.log(1 - probabilities))


def dense(layer, x):
    return x @ layer.kernel.numpy() + layer.bias.numpy()


def lstm(cell, inputs, extra=0.0):
    """The output after each input. `extra` is added to the gates at every step."""
    w, u, b = (
        np.split(weight.numpy().astype(float), 3, -1)
        for weight in (cell.kernel, cell.recurrent_kernel, cell.bias)
    )
    e = np.split(extra + np.zeros(3 * cell.units), 3)
    h = c = np.zeros(cell.units)
    outputs = []
    for x in inputs:
        i = sigmoid(x @ w[0] + h @ u[0] + cell.input_peephole.numpy() * c + b[0] + e[0])
        c = (1 - i) * c + i * np.tanh(x @ w[1] + h @ u[1] + b[1] + e[1])
        o = sigmoid(x @ w[2] + h @ u[2] + cell.output_peephole.numpy() * c + b[2] + e[2])
        h = o * np.tanh(c)
        outputs.append(h)
    return np.array(outputs)


def bilstm(encoder, ids):
    """Each word's outputs, and the last output of each direction."""
    words = encoder.word_vectors.numpy()[ids]
    forward, backward = lstm(encoder.cells[0], words), lstm(encoder.cells[1], words[::-1])
    return np.hstack([forward, backward[::-1]]), np.concatenate([forward[-1], backward[-1]])


def selection_weights(layer, state, turns):
    """Equations 6 to 8, with D_0 = 0 first."""
    candidates = [np.zeros(layer.turn_kernel.shape[0]), *turns]
    if layer.scoring == "bilinear":
        return softmax(
            np.array([state @ (layer.turn_kernel.numpy().T / len(state)) @ turn for turn in candidates])
        )
    w = np.vstack([layer.state_kernel.numpy(), layer.turn_kernel.numpy()])
    hidden = [np.tanh(np.concatenate([state, turn]) @ w + layer.bias.numpy()) for turn in candidates]
    return softmax(np.array(hidden) @ layer.readout.numpy()[:, 0])
