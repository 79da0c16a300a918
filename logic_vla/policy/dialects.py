"""The names under which openpi, lerobot and transformers store pi0.5's tensors."""

import re
from collections.abc import Iterable

from logic_vla.errors import InputError

EMBEDDING = "model.vlm.language_model.embed_tokens.weight"

_HEAD = "lm_head.weight"
_RENAMINGS = {
    r"^model\.(?=paligemma_with_expert|action_|time_mlp_)": "",  # lerobot's fine-tunes
    r"^paligemma_with_expert\.paligemma\.model\.": "model.vlm.",
    r"^paligemma_with_expert\.paligemma\.(?=lm_head\.)": "",
    r"^paligemma_with_expert\.gemma_expert\.(model\.)?": "model.dit.",
    r"^(?=action_in_proj|time_mlp_)": "embed_action_time.",
    r"\.vision_model\.": ".",
    r"\.language_model\.model\.": ".language_model.",  # what transformers saves
}
_NEVER_USED = "model.dit.lm_head.weight", "model.dit.embed_tokens.weight"
_OF_PI0 = re.compile(r"state_proj|action_time_mlp_|^model\.dit\..*norm\.weight")


def stored_names(stored: Iterable[str]) -> dict[str, str]:
    """From the name that transformers' model has for each tensor to the name in the file."""
    names: dict[str, str] = {}
    for original in stored:
        name = original
        for pattern, replacement in _RENAMINGS.items():
            name = re.sub(pattern, replacement, name)
        if _OF_PI0.search(name):
            raise InputError(f"they are pi0's, not pi0.5's: they have the tensor {original}.")
        if names.setdefault(name, original) != original:
            raise InputError(f"{names[name]} and {original} are the same tensor, stored twice.")
    # The head and the embedding were one tensor. A fine-tune that stores both has trained only the embedding.
    if head := names.pop(_HEAD, None):
        names.setdefault(EMBEDDING, head)
    return {name: original for name, original in names.items() if name not in _NEVER_USED}
