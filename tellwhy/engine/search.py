"""Ray Tune: Optuna proposes settings, and ASHA stops the trials that fall behind."""

import io
import pickle
import queue
import threading
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import Any, Protocol

import optuna
import ray
from ray import tune
from ray.tune.logger import TBXLoggerCallback
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from tellwhy.config.common import Run
from tellwhy.config.spaces import Range, Space
from tellwhy.data.storage.places import Place
from tellwhy.engine.cluster import environment
from tellwhy.engine.events import ShouldContinue, Stopped

_KEPT_ONE_IN = 3
_RANDOM_TRIALS = 5
_TUNE_SETTINGS = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # it would end the search as if it were complete
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
}


class Trials(Protocol):
    """`run` is called in each trial's own process, and the others in this one."""

    def begin(self, number: int, settings: dict[str, Any]) -> None: ...

    def run(self, number: int, should_continue: ShouldContinue) -> float: ...

    def end(self, number: int) -> None: ...


def search(
    trials: Trials,
    space: Space,
    first: Sequence[dict[str, Any]],
    run: Run,
    together: int,
    logs: Place,
) -> None:
    """Try the settings in `first`, then others. Trials are numbered from 1, in that order."""
    numbers: dict[str, int] = {}

    def name(trial: Any) -> str:
        if trial.trial_id not in numbers:
            numbers[trial.trial_id] = len(numbers) + 1
            trials.begin(len(numbers), dict(trial.config))
        return f"{numbers[trial.trial_id]:03d}"

    class Ending(tune.Callback):
        def on_trial_complete(self, **given: Any) -> None:
            trials.end(numbers[given["trial"].trial_id])

        on_trial_error = on_trial_complete

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Another seed on resuming, or it would propose the first settings again.
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=_RANDOM_TRIALS, seed=(run.seed + len(first)) % 2**32
    )
    # A trial only steers its workers. It takes no CPU, which they might then wait for in vain,
    # and stays on this node, which sees the run's files.
    here = {f"node:{ray.util.get_node_ip_address()}": 0.001, "CPU": 0}
    trainable = tune.with_parameters(_Trial, trials=pickle.dumps(trials))
    # Even at its quietest, Tune prints a banner among our results.
    with environment(_TUNE_SETTINGS), redirect_stdout(io.StringIO()):
        tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory([here])),
            tune_config=tune.TuneConfig(
                metric="score",
                mode="max",
                search_alg=OptunaSearch(
                    {key: _distribution(values) for key, values in space.items()},
                    metric="score",
                    mode="max",
                    points_to_evaluate=list(first),
                    sampler=sampler,
                ),
                scheduler=ASHAScheduler(
                    max_t=10**6, grace_period=run.tune.grace, reduction_factor=_KEPT_ONE_IN
                ),
                num_samples=max(run.tune.trials, len(first)),
                max_concurrent_trials=together,
                trial_name_creator=name,
                trial_dirname_creator=name,
            ),
            run_config=tune.RunConfig(
                name=logs.name,
                storage_path=logs.parent.path,
                storage_filesystem=logs.filesystem,
                verbose=0,
                callbacks=[TBXLoggerCallback(), Ending()],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()


def _distribution(values: Range | list[Any]) -> Any:
    if isinstance(values, list):
        return optuna.distributions.CategoricalDistribution(values)
    if isinstance(values.low, int) and isinstance(values.high, int):
        return optuna.distributions.IntDistribution(values.low, values.high, values.log)
    return optuna.distributions.FloatDistribution(values.low, values.high, values.log)


class _Trial(tune.Trainable):
    """Each step runs to the next milestone.

    Tune kills a function that it stops, and its workers would outlive it. A class is cleaned up
    first, so this one can tell them to end, and wait until they have.
    """

    def setup(self, config: dict[str, Any], trials: bytes) -> None:
        self._results: queue.Queue[dict[str, Any] | Exception] = queue.Queue()
        self._verdicts: queue.Queue[bool] = queue.Queue()
        self._thread = threading.Thread(target=self._run, args=(trials,), daemon=True)

    def _run(self, trials: bytes) -> None:
        def should_continue(milestone: str, score: float) -> bool:
            self._results.put({"score": score})
            return self._verdicts.get()

        try:
            with suppress(Stopped):
                score = pickle.loads(trials).run(int(self.trial_name), should_continue)
                self._results.put({"score": score, "done": True})
        except Exception as error:
            self._results.put(RuntimeError(str(error)))

    def step(self) -> dict[str, Any]:
        if self._thread.ident is None:
            self._thread.start()
        else:
            self._verdicts.put(True)
        if isinstance(result := self._results.get(), Exception):
            raise result
        return result

    def cleanup(self) -> None:
        self._verdicts.put(False)
        if self._thread.ident is not None:
            self._thread.join()
