"""Filling in a page's template. All text is escaped on its way in.

A page is one HTML file that loads nothing else. It says when it has reached a limit, and its metrics always
cover all the data. Texts are cut at 1,000 characters.
"""

from collections.abc import Mapping
from typing import Any

# The metrics that head a page, in order: key, name, and how the value is written.
_HEADLINES = {
    "overall": ("Handled rightly", "{:.1f}%"),
    "top1": ("Top-1", "{:.1f}%"),
    "top3": ("Top-3", "{:.1f}%"),
    "recall5": ("Recall at 5", "{:.1f}%"),
    "ndcg5": ("nDCG at 5", "{:.1f}"),
    "mrr": ("MRR", "{:.1f}"),
    "accuracy": ("Accuracy", "{:.1f}%"),
    "ece": ("Calibration error", "{:.3f}"),
    "oos_auroc": ("Out-of-scope AUROC", "{:.3f}"),
    "oos_recall": ("Out-of-scope recall", "{:.1f}%"),
    "bpc": ("Bits per character", "{:.3f}"),
    "ppl": ("Perplexity", "{:.2f}"),
    "ppl_last": ("Perplexity, last turn", "{:.2f}"),
    "wer": ("Word error rate", "{:.1f}%"),
    "wer_last": ("Word error rate, last turn", "{:.1f}%"),
    "link_precision": ("Link precision", "{:.1f}%"),
    "link_recall": ("Link recall", "{:.1f}%"),
    "link_f1": ("Link F1", "{:.1f}"),
    "vi": ("Scaled VI", "{:.1f}"),
    "one_to_one": ("One-to-one overlap", "{:.1f}%"),
    "exact_f1": ("Exact-thread F1", "{:.1f}"),
}


def render(template: str, metrics: Mapping[str, float], **values: Any) -> str:
    """One self-contained page, headed by those of `metrics` that have a name above."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("kdc.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["commas"] = "{:,}".format
    templates.filters["counted"] = lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}"
    headlines = {
        name: form.format(metrics[key]) for key, (name, form) in _HEADLINES.items() if key in metrics
    }
    return templates.get_template(template).render(metrics=metrics, headlines=headlines, **values)
