"""A script that asks a SavedModel as a server would: without kdc, or any op that is not TensorFlow's own."""

import pickle
import sys

if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(("kdc", "keras_hub", "tensorflow_text")))  # type: ignore[arg-type]
    import tensorflow as tf

    loaded, answers = tf.saved_model.load(sys.argv[1]), {}
    for name, inputs in pickle.load(sys.stdin.buffer).items():
        outputs = loaded.signatures[name](**{key: tf.constant(value) for key, value in inputs.items()})
        answers[name] = {key: value.numpy() for key, value in outputs.items()}
    pickle.dump(answers, sys.stdout.buffer)
