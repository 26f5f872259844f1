"""The default sentence encoders, and their files."""

from pathlib import Path

from kdc.errors import KdcError

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


def encoder_file(name: str, file: str, download: bool = True) -> Path:
    """A file of the encoder in this folder, or of the one with this name on Hugging Face."""
    if Path(name).is_dir():
        return Path(name, file)
    from huggingface_hub import hf_hub_download

    repository = name.removeprefix("hf://")
    try:
        revision = _REVISIONS.get(repository)
        return Path(hf_hub_download(repository, file, revision=revision, local_files_only=not download))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise KdcError(
            f"The sentence encoder {name} is neither a folder nor cached, and its {file} could not be "
            f"downloaded ({type(error).__name__}). Connect to the network, give a folder, or train with "
            "`--pretrained none` (in Python, `pretrained=None`)."
        ) from error
