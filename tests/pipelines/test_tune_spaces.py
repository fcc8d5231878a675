"""Every key that a default search tries must change the model."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import tellwhy
from tellwhy import tune_spaces
from tellwhy.config.loading import load_run
from tellwhy.data.io.reading import open_source
from tellwhy.data.storage.places import Place
from tellwhy.pipelines.running import job_for
from tellwhy.pipelines.tune.space import space_of
from tests import tickets
from tests.tiny import REVIEWS

SPACES = {path.stem: path for path in Path(tune_spaces.__file__).parent.glob("*.yaml")}


@pytest.fixture(scope="module")
def runs(loans, tiny_nli, tiny_encoder, tiny_seq2seq, word_encoder, tmp_path_factory):
    """For each space, a run that is searched over all of it, and rows to compare models on."""
    folder, common = tmp_path_factory.mktemp("spaces"), {"gpus": 0, "deepspeed": {"bf16": False}}
    (folder / "task.yaml").write_text(yaml.safe_dump(tickets.TASK))
    pool = tickets.write(folder / "pool.jsonl", tickets.rows(120))
    quexent = {
        "method": "quexent",
        "model": tiny_nli,
        "reading": "neural",
        "quantifiers": {"values": "ordinal"},
        "task": loans / "task.yaml",
        "train": loans / "rows.jsonl",
        "training": {"steps": 3},
    }
    elv = {
        "method": "elv",
        "task": REVIEWS / "task.yaml",
        "explained": REVIEWS / "explained.jsonl",
        "train": REVIEWS / "seeds.jsonl",
        "predictor": {"model": tiny_encoder, "entailment": False},
        "generator": {"model": tiny_seq2seq, "initial_steps": 3, "max_new_tokens": 4},
        "retrieval": {"model": tiny_encoder},
        "em": {"iterations": 1, "e_step_rows": 8},
    }
    rounds = {"pool": REVIEWS / "pool.jsonl", "self_training": {"rounds": 1, "cap": 16}}
    linear = {
        "method": "elv-est",
        "task": folder / "task.yaml",
        "pool": pool,
        "predictor": {"entailment": False},
        "retrieval": {"model": word_encoder},
        "linear": {"training": {"steps": 5}},
        "self_training": {"rounds": 2},
    }
    encoder = {"model": tiny_encoder, "entailment": False, "training": {"steps": 3}}
    found = {
        "quexent": (quexent, loans / "rows.jsonl"),
        "elv": (elv, REVIEWS / "test.jsonl"),
        "elv-est": (elv | rounds | {"method": "elv-est"}, REVIEWS / "test.jsonl"),
        "linear": (linear, pool),
        "thorough": (linear | {"recipe": "thorough", "predictor": encoder}, pool),
    }
    return {name: (run | common, rows) for name, (run, rows) in found.items()}


def searched(run, folder, overrides=None):
    job = job_for(load_run(run, overrides or {}), Place.at(folder))
    return space_of(job.run, job)


@pytest.mark.parametrize("name", sorted(SPACES))
def test_each_key_of_a_shipped_space_changes_the_model(runs, name, tmp_path):
    run, rows = runs[name]
    space, rows = searched(run, tmp_path), open_source(rows).table().to_pylist()
    assert space.keys() == yaml.safe_load(SPACES[name].read_text()).keys()

    def outcome(folder, settings):
        model = tellwhy.train(run, tmp_path / folder, settings)
        written = tmp_path / folder / "generator/model.safetensors"
        return model.predict_proba(rows), written.exists() and written.read_bytes()

    ends = {k: (v[0], v[-1]) if isinstance(v, list) else (v.low, v.high) for k, v in space.items()}
    lowest = {key: low for key, (low, _) in ends.items()}
    probabilities, generator = outcome("lowest", lowest)
    assert np.array_equal(outcome("again", lowest)[0], probabilities)  # else any key would pass
    for key, (_, high) in ends.items():
        other, other_generator = outcome(key, lowest | {key: high})
        if key.startswith("generator."):
            assert other_generator != generator, key
        else:
            assert not np.array_equal(other, probabilities), key


@pytest.mark.parametrize(
    ("name", "change", "key"),
    [
        ("elv", {"explained": None}, "generator.training.learning_rate"),
        ("quexent", {"reading": "exact"}, "training.learning_rate"),
        ("quexent", {"quantifiers.values": "fixed"}, "quantifiers.learning_rate"),
    ],
)
def test_a_part_that_the_run_does_not_train_is_not_searched(runs, tmp_path, name, change, key):
    run, _ = runs[name]
    assert key in searched(run, tmp_path)
    assert key not in searched(run, tmp_path, change)
