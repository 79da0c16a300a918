"""The model that a run starts from: a `nano`, new or trained before, or published weights."""

import numpy as np
from tokenizers import Tokenizer
from transformers import PI05Config

from logic_vla.data.demos import Demos
from logic_vla.errors import InputError
from logic_vla.policy.checkpoint import Checkpoint, Foundation
from logic_vla.policy.nano import nano_network, nano_tokenizer
from logic_vla.policy.network import VlaNetwork
from logic_vla.policy.pretrained import load_pi05, load_tokenizer, pinned, pretrained_config
from logic_vla.policy.spelling import FORMULA_WORDS
from logic_vla.policy.transforms import ACTION_DIMENSIONS, Normalisation, Scale, Transforms, demo_actions, state_vectors
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.scenes import get_scene
from logic_vla_training.recipe import Pretrained, Recipe
from logic_vla_training.warm_start import take_base

_MOST_FRAMES_FOR_STATISTICS = 20_000


def new_checkpoint(recipe: Recipe, card: PolicyCard, demos: Demos) -> Checkpoint:
    fields, normalisation = recipe.model_dump(mode="json"), fit_normalisation(card, demos, bool(recipe.pretrained))
    if (settings := recipe.pretrained) is None:
        words = [FORMULA_WORDS, *get_scene(recipe.scene).regions] if recipe.model.formula_words else []
        tokenizer = nano_tokenizer([*card.instructions, *words])
        network = nano_network(card, tokenizer, recipe.model)
        checkpoint = Checkpoint("nano", network, Transforms(card, normalisation, tokenizer), fields)
        if recipe.start_from:
            take_base(checkpoint, recipe.start_from)
        return checkpoint
    config, tokenizer = config_and_tokenizer(settings, card)
    transforms = Transforms(card, normalisation, tokenizer)
    pi05, sha256 = load_pi05(settings.weights, config, settings.precision)
    checkpoint = Checkpoint(pinned(settings.weights), VlaNetwork(pi05), transforms, fields)
    checkpoint.found_on(Foundation(sha256=sha256, precision=settings.precision, ranks=settings.ranks))
    return checkpoint


def config_and_tokenizer(settings: Pretrained, card: PolicyCard) -> tuple[PI05Config, Tokenizer]:
    """Fetches and checks the tokenizer and finds the weights, which takes far less time than recording demos."""
    config = pretrained_config(settings.weights, card.chunk_length)
    if (size := config.vlm_config.vision_config.image_size) != card.image_size:
        raise InputError(f"{settings.weights} takes images of {size} pixels, so set interface.image_size to that.")
    return config, load_tokenizer(settings.tokenizer, config)


def fit_normalisation(card: PolicyCard, demos: Demos, as_published: bool = False) -> Normalisation:
    """pi0.5 spans the 1% quantiles of each dimension of the state and of the actions.

    `nano` has learned no convention. Its state takes the whole range, because the bins end at the limits, and each
    waypoint has a scale of its own, so that the near ones are as precise as the far ones.
    """
    frames = len(demos.frame_step)
    actions = demo_actions(card, demos, np.arange(0, frames, frames // _MOST_FRAMES_FOR_STATISTICS + 1))
    states = state_vectors(demos.frame_pose, demos.frame_step * card.period_s)
    if not as_published:
        return Normalisation(state=Scale.fit(states, tail=0.0), actions=Scale.fit(actions, tail=0.01))
    one = Scale.fit(actions.reshape(-1, ACTION_DIMENSIONS), tail=0.01)
    repeated = Scale(centre=one.centre * card.chunk_length, half_span=one.half_span * card.chunk_length)
    return Normalisation(state=Scale.fit(states, tail=0.01), actions=repeated)
