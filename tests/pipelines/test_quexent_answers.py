import json

import pytest

import tellwhy
from tellwhy.answers.tables import cells_of
from tellwhy.config.loading import load_run
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.data.task.definition import load_task
from tellwhy.pipelines.quexent.curriculum import prepare
from tellwhy.pipelines.quexent.job import QuexentJob
from tellwhy.pipelines.running import identity_of


@pytest.fixture
def answers(loans):
    rows = open_source(loans / "rows.jsonl").table()
    cells = cells_of(rows, load_task(loans / "task.yaml"))
    return [Answer(*pair) for pair in zip(cells, rows["decision"].to_pylist(), strict=True)]


@pytest.fixture
def log(tmp_path):
    return AnswerLog(tmp_path / "run.answers.jsonl")


@pytest.fixture
def run_file(loans, tiny_nli, tmp_path):
    def write(**keys):
        content = {"method": "quexent", "model": tiny_nli, "task": loans / "task.yaml"} | keys
        (tmp_path / "run.yaml").write_text(json.dumps(content, default=str))
        return tmp_path / "run.yaml"

    return write


@pytest.mark.long
def test_answers_alone_train_a_model_that_carries_no_encoder(
    run_file, loans, answers, log, tmp_path
):
    log.add(answers[:30])
    run = run_file(pool=loans / "rows.jsonl", training={"epochs": 10})
    model = tellwhy.train(run, tmp_path / "model", {"quantifiers.learning_rate": 0.2})
    assert tellwhy.evaluate(loans / "rows.jsonl", loans / "task.yaml")["accuracy"] < 0.9
    assert model.evaluate(loans / "rows.jsonl")["accuracy"] > 0.95
    assert not (tmp_path / "model/encoder").exists()
    # The encoder that it started from is still at hand for a reading that needs one.
    neural = tellwhy.load(tmp_path / "model", reading="neural")
    assert len(neural.predict(loans / "rows.jsonl")) == 53


@pytest.mark.long
def test_one_answer_is_enough_to_train(run_file, loans, answers, log, tmp_path):
    log.add(answers[:1])
    model = tellwhy.train(run_file(pool=loans / "rows.jsonl"), tmp_path / "model")
    assert len(model.predict(loans / "rows.jsonl")) == 53


def test_answers_join_the_training_rows_and_correct_them(run_file, loans, answers, log):
    run = load_run(run_file(train=loans / "rows.jsonl", validation=loans / "rows.jsonl"))
    [before] = prepare(run).stage_rows
    other = {"approve": "decline", "decline": "approve"}[answers[0].label]
    new = {"Income": "n/a", "debt": "7", "region": "north"}
    log.add([Answer(answers[0].row, other), Answer(new, "Decline")])
    [after] = prepare(run).stage_rows
    assert after.slice(0, 52).to_pylist() == before.slice(1).to_pylist()
    [first] = before.slice(0, 1).to_pylist()
    assert len(after) == 54 and first | {"label": 1 - first["label"]} in after.slice(52).to_pylist()


@pytest.mark.parametrize("keys", [["train"], ["train", "pool"], ["pool"]])
def test_new_answers_change_only_their_own_part_of_the_identity(
    run_file, loans, answers, log, keys
):
    run = load_run(run_file(**dict.fromkeys(keys, loans / "rows.jsonl")))
    identities = [identity_of(QuexentJob(run))] if "train" in keys else []
    assert all(identity["answered"] is None for identity in identities)
    for answer in (answers[0], Answer({"income": "900"}, "approve")):
        log.add([answer])
        identities.append(identity_of(QuexentJob(run)))
    assert len({identity.pop("answered") for identity in identities}) == len(identities)
    assert all(identity == identities[0] for identity in identities)


def test_a_run_with_no_rows_says_how_to_get_some(run_file, loans):
    with pytest.raises(tellwhy.TellwhyError, match=r"no rows to train on.*tellwhy review"):
        prepare(load_run(run_file(pool=loans / "rows.jsonl")))
    with pytest.raises(tellwhy.TellwhyError, match="or a 'pool'"):
        load_run(run_file())
