"""Safe outputs: `outputs` checks a path before the work, and `drafts` writes it whole or not at all."""

from kdc.files.drafts import draft_folder, flush, lock, replacing, sweep_drafts, sync, write_text
from kdc.files.outputs import check_output, local_path, model_path

__all__ = [
    "check_output",
    "draft_folder",
    "flush",
    "local_path",
    "lock",
    "model_path",
    "replacing",
    "sweep_drafts",
    "sync",
    "write_text",
]
