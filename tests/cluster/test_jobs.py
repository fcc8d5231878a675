"""`ray job submit` against a real head and a second node, with everything in S3-style storage."""

import csv
import io
import json
import shutil
import threading
import urllib.error
import urllib.request

import pyarrow.parquet as pq
import pytest
import yaml
from pyarrow import fs

import tellwhy
from benchmarks.simulated_teacher import chat_server, completion
from tellwhy.data.storage.places import Place
from tellwhy.engine import locks
from tellwhy.errors import WorkerError
from tests import tickets
from tests.cluster.harness import local_nodes, s3_server
from tests.tiny import REVIEWS


@pytest.fixture(scope="module")
def store(loans, tmp_path_factory):
    with s3_server("bucket") as (store, variables), pytest.MonkeyPatch.context() as patch:
        variables["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
        for name, value in variables.items():
            patch.setenv(name, value)
        fs.copy_files(str(loans / "rows.jsonl"), "bucket/rows.jsonl", destination_filesystem=store)
        yield store, variables


@pytest.fixture(scope="module")
def nodes(store, tmp_path_factory):
    with local_nodes(tmp_path_factory.mktemp("nodes"), 2, store[1]) as nodes:
        yield nodes


@pytest.fixture(scope="module")
def project(loans, tiny_nli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(loans / "task.yaml", folder)
    run = {
        "method": "quexent",
        "model": tiny_nli,
        "reading": "neural",
        "task": "task.yaml",
        "train": "s3://bucket/rows.jsonl",
        "deepspeed": {"zero_stage": 2},
        "training": {"steps": 6, "checkpoint_every": 2, "validate_every": 3},
    }
    (folder / "run.yaml").write_text(yaml.safe_dump(run))
    return folder


def submit(nodes, project, *arguments):
    return nodes.submit(project, "python", "-m", "tellwhy", *arguments).finish()


@pytest.mark.slow
def test_a_job_trains_on_both_nodes_and_another_labels_with_the_model(nodes, project, store):
    code, log = submit(nodes, project, "train", "run.yaml", "-o", "s3://bucket/model")
    assert code == 0 and "succeeded" in log and "Training on 2 workers" in log, log
    own = log[log.index("Joining the Ray cluster") :].partition("The model is in")[0]
    assert len(own.splitlines()) < 15 and "\x1b" not in own and "\r" not in own, log
    assert not Place.at("s3://bucket/model/run/work").exists()

    arguments = ["s3://bucket/rows.jsonl", "--model", "s3://bucket/model", "--workers", "2"]
    code, log = submit(nodes, project, "predict", *arguments, "-o", "s3://bucket/labelled")
    assert code == 0, log
    assert [item.name for item in Place.at("s3://bucket").children()] == [
        "labelled",
        "model",
        "rows.jsonl",
    ]
    assert Place.at("s3://bucket/labelled/_SUCCESS").exists()
    labelled = pq.read_table("bucket/labelled", filesystem=store[0])
    here = tellwhy.predict("s3://bucket/rows.jsonl", model="s3://bucket/model")
    assert labelled["prediction"].to_pylist() == here and len(here) == 53


def test_actors_on_both_nodes_label_from_storage_into_storage(nodes, loans, store):
    arguments = ["s3://bucket/rows.jsonl", "--task", loans / "task.yaml", "--workers", 2]
    code, log = nodes.tellwhy("predict", *arguments, "-o", "s3://bucket/rules/out").finish()
    assert code == 0 and "Labelling on 2 workers" in log, log
    assert sorted(Place.at("s3://bucket/rules").sizes()) == [
        "out/_SUCCESS",
        "out/part-00000.parquet",
        "out/part-00001.parquet",
    ]
    labelled = pq.read_table("bucket/rules/out", filesystem=store[0])["prediction"]
    assert labelled.to_pylist() == tellwhy.predict(loans / "rows.jsonl", task=loans / "task.yaml")


def test_a_result_that_would_vanish_fails_the_job_at_once(nodes, project):
    code, log = submit(nodes, project, "train", "run.yaml", "-o", "model")
    assert code != 0 and "which Ray deletes when the job ends" in log, log
    assert "exit code 2" in log and "Traceback" not in log, log


def test_the_job_server_wants_the_token(nodes):
    with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"{nodes.environment['RAY_API_SERVER_ADDRESS']}/api/jobs/")


def test_a_folder_in_storage_has_one_holder_and_a_dead_ones_hold_lapses(store, monkeypatch):
    folder = Place.at("s3://bucket/held")
    with locks.hold(folder), pytest.raises(locks.Held), locks.hold(folder):
        pass
    monkeypatch.setattr(locks, "_LAPSE_SECONDS", 1)
    (folder / ".lock").write(b"of a process that was killed")
    with locks.hold(folder):
        assert (folder / ".lock").read() != b"of a process that was killed"
    folder.remove()


def test_a_holder_that_lost_its_lease_stops_and_leaves_the_new_one_alone(store, monkeypatch):
    monkeypatch.setattr(locks, "_RENEWAL_SECONDS", 0.05)
    monkeypatch.setattr(locks._thread, "interrupt_main", (interrupted := threading.Event()).set)
    folder = Place.at("s3://bucket/taken")
    with pytest.raises(WorkerError, match="another has taken the folder"), locks.hold(folder):
        (folder / ".lock").write(b"the new holder")
        assert interrupted.wait(30)
    assert (folder / ".lock").read() == b"the new holder"
    folder.remove()


def test_a_file_in_storage_that_changes_as_it_is_opened_is_not_read_in_part(store, monkeypatch):
    file, opened = Place.at("s3://bucket/changing"), Place._open

    def read_across(change):
        def open_then_change(place):
            monkeypatch.setattr(Place, "_open", opened)
            handle = opened(place)
            change()
            return handle

        file.write(b"short")
        monkeypatch.setattr(Place, "_open", open_then_change)
        return file.read()

    assert read_across(lambda: file.write(b"much longer")) == b"much longer"
    with pytest.raises(FileNotFoundError):
        read_across(file.remove)


def test_the_example_job_searches_outlives_a_worker_and_labels_the_pool(
    nodes, store, tiny_nli, tiny_encoder, tiny_seq2seq
):
    Place.at("s3://bucket/example/pool/rows.jsonl").write((REVIEWS / "pool.jsonl").read_bytes())
    tiny = {
        "predictor.model": tiny_encoder,
        "predictor.nli_model": tiny_nli,
        "retrieval.model": tiny_encoder,
        "generator.model": tiny_seq2seq,
        "generator.initial_steps": 2,
        "generator.max_new_tokens": 4,
        "self_training.cap": 10,
        "tune.space": '{"self_training.threshold": {"low": 0.1, "high": 0.3}}',
    }
    arguments = ["s3://bucket/example", *(f"{key}={value}" for key, value in tiny.items())]
    running = nodes.submit(REVIEWS.parent, "sh", "cluster/job.sh", *arguments)
    search = Place.at("s3://bucket/example/search")
    running.until(lambda: any(name.endswith("state.json") for name in search.sizes()), pause=1)
    [worker] = nodes.processes("RayTrainWorker")
    worker.kill()
    code, log = running.finish()
    assert code == 0 and "2 at a time" in log and "Traceback" not in log, log

    board = csv.DictReader(io.StringIO((search / "leaderboard.csv").read().decode()))
    assert [row["status"] for row in board] == ["finished", "finished"], log
    events = [
        json.loads(line)
        for number in (1, 2)
        for line in (search / f"trials/00{number}/run/events.jsonl").read().splitlines()
    ]
    # Round 0 starts once. Each trial then starts round 1, and the saving of its model.
    assert sum("started" in event for event in events) == 1 + 2 * 2
    assert yaml.safe_load((search / "best.yaml").read())["task"] == "./reviews/task.yaml"

    names = [item.name for item in search.parent.children()]
    assert (
        names == ["labelled", "pool", "search"] and (search.parent / "labelled/_SUCCESS").exists()
    )
    labelled = pq.read_table("bucket/example/labelled", filesystem=store[0])
    here = tellwhy.predict(REVIEWS / "pool.jsonl", model=str(search / "best"))
    assert labelled["prediction"].to_pylist() == here
    assert labelled["row_id"].to_pylist() == list(range(len(here)))


@pytest.mark.slow
def test_a_job_keeps_its_teachers_answers_in_storage(nodes, word_encoder, tmp_path):
    (tmp_path / "task.yaml").write_text(json.dumps(tickets.TASK))
    tickets.write(tmp_path / "pool.jsonl", rows := tickets.rows(90))

    def reply(request):
        [row, *_] = (row for row in rows if row["text"] in request["messages"][-1]["content"])
        return completion({"explanation": "", "label": row["label"]})

    with chat_server(reply) as server:
        run = {
            "method": "elv-est",
            "task": "task.yaml",
            "pool": "pool.jsonl",
            "answers": "s3://bucket/taught/answers.jsonl",
            "teacher": {"model": "tiny", "url": server.url, "rows": 30},
            "retrieval": {"model": word_encoder},
            "self_training": {"rounds": 1},
        }
        (tmp_path / "run.yaml").write_text(json.dumps(run))
        for told in ("Training on 2 workers", "already holds this run"):
            code, log = submit(nodes, tmp_path, "train", "run.yaml", "-o", "s3://bucket/taught/m")
            assert code == 0 and told in log and len(server.requests) == 30, log
    assert tickets.accuracy(tellwhy.load("s3://bucket/taught/m"), tickets.rows(30, seed=1)) > 0.9
