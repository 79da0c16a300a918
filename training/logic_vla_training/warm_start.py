"""Starts a `nano` from another one's STL-blind base, as a full-size fine-tune starts from published weights."""

import torch

from logic_vla.data.shipped import checkpoint_folder
from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint, is_fine_tune
from logic_vla.policy.pretrained import check_tensors


@torch.no_grad()
def take_base(checkpoint: Checkpoint, source: str) -> None:
    """The words that both know keep their vectors. The normalisation stays the new one, so the room may differ."""
    folder = checkpoint_folder(source, "lab")
    if is_fine_tune(folder):
        raise InputError(f"start_from takes a nano checkpoint, and {folder} is a full-size one.")
    earlier = Checkpoint.load(folder)
    new, old = (one.weights_by_file()["base.safetensors"] for one in (checkpoint, earlier))
    new_words, old_words = (one.network.pi05.get_input_embeddings().weight for one in (checkpoint, earlier))
    names = [name for name, weight in new.items() if weight.data_ptr() != new_words.data_ptr()]
    shapes = {name: weight.shape for name, weight in old.items() if weight.data_ptr() != old_words.data_ptr()}
    try:
        check_tensors({name: new[name] for name in names}, shapes, str(folder))
    except InputError as error:
        raise InputError(f"{error} With start_from, `model` and `interface` must be that checkpoint's.") from error
    for name in names:
        new[name].copy_(old[name])
    for word, row in checkpoint.transforms.tokenizer.get_vocab().items():
        if (old_row := earlier.transforms.tokenizer.token_to_id(word)) is not None:
            new_words[row] = old_words[old_row]
