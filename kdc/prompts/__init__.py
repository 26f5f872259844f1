"""The messages of an LLM's prompt, read alike whichever API they are written for."""

from kdc.prompts.entries import Entry
from kdc.prompts.requests import Prompt, read_prompt

__all__ = ["Entry", "Prompt", "read_prompt"]
