"""The one training loop."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from rlnli.errors import InputError
from rlnli.metrics.names import merit, sign_of
from rlnli.models.config import Config
from rlnli.saved.run_folder import RunFolder
from rlnli.support.processes import from_all, is_writer, processes, wait_for_all
from rlnli.support.progress import progress_bar
from rlnli.support.wording import option
from rlnli.tasks.training import TrainingSide, Workload
from rlnli.training.checkpoint import (
    Progress,
    restore_checkpoint,
    save_checkpoint,
    trained_weights,
)
from rlnli.training.curves import Curves, NoCurves
from rlnli.training.updater import Updater, learning_rate

logger = logging.getLogger(__name__)

# Receives the weights to keep and the run's metrics so far.
Publish = Callable[[Mapping[str, Tensor], dict[str, Any]], None]


@contextmanager
def _deferred_stop() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a flag, so that the update under way can finish."""
    asked = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield asked
        return

    def ask(number: int, _: object) -> None:
        # A launcher passes SIGTERM on, so that one may come twice.
        if asked.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        asked.set()

    previous = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _divergence(step: int, cause: str) -> InputError:
    return InputError(
        f"Training diverged at step {step}: {cause}. Any earlier checkpoint is kept. Start a new "
        "run with a lower optimizer.lr, or precision=fp32."
    )


class Loop:
    def __init__(
        self,
        side: TrainingSide,
        workload: Workload,
        updater: Updater,
        config: Config,
        folder: RunFolder,
        publish: Publish,
    ) -> None:
        self._side, self._workload, self._updater, self._config = side, workload, updater, config
        self._folder, self._publish = folder, publish
        self._steps_per_epoch = len(workload.batches(0))
        self._planned_steps = config.epochs * self._steps_per_epoch
        self._last_step = min(self._planned_steps, config.max_steps or self._planned_steps)
        self._sign = sign_of(config.select)
        self._progress = Progress()

    def resume(self) -> None:
        if self._folder.checkpoint.exists():
            self._progress = restore_checkpoint(self._folder.checkpoint, self._updater)
            logger.info("Resuming after step %d.", self._progress.step)

    def run(self, settings: Mapping[str, Any]) -> None:
        """Train to the end. ``settings`` are the hyperparameters that TensorBoard shows."""
        progress, config = self._progress, self._config
        first_step = progress.step
        curves = (Curves if is_writer() else NoCurves)(
            self._folder.tensorboard,
            after_step=first_step,
            settings=settings,
            metric_names=(*self._workload.metric_names, "loss"),
        )
        bar = progress_bar(
            "Training", "batch", total=self._last_step, initial=first_step, hidden=not is_writer()
        )
        with closing(curves), bar, _deferred_stop() as stop_asked:
            for rows in self._remaining_batches():
                values = self._update(rows)
                curves.record(values)
                bar.set_postfix_str(f"loss {values['loss']:.3f}", refresh=False)
                bar.update()
                epoch_ended = progress.step % self._steps_per_epoch == 0
                stopping = any(from_all(stop_asked.is_set()))
                saving = (
                    epoch_ended
                    or stopping
                    or progress.step == self._last_step
                    or progress.step % config.checkpoint_every == 0
                )
                if saving:
                    self._require_finite_weights()
                if saving or progress.step % config.log_every == 0:
                    curves.write_training(progress.step)
                if epoch_ended:
                    self._end_epoch(curves)
                if saving and is_writer():
                    save_checkpoint(self._folder.checkpoint, self._updater, progress)
                if stopping:
                    wait_for_all()  # A launcher kills the rest once one process has ended.
                    raise KeyboardInterrupt(
                        f"Saved a checkpoint at step {progress.step}. "
                        f"Go on with {option('resume', True)}."
                    )
            self._finish(curves, is_new_step=progress.step > first_step)

    def _remaining_batches(self) -> Iterator[np.ndarray]:
        progress = self._progress
        while progress.step < self._last_step:
            if self._out_of_patience():
                logger.info("No better dev score in %d epochs: stopping.", self._config.patience)
                return
            epoch, done = divmod(progress.step, self._steps_per_epoch)
            yield from self._workload.batches(epoch)[done : done + self._last_step - progress.step]

    def _scores(self) -> list[float]:
        """Return each epoch's dev score, signed so that higher is better."""
        return [self._sign * epoch[self._config.select] for epoch in self._progress.epochs]

    def _merit(self, metrics: Mapping[str, float]) -> tuple[float, float]:
        return merit(metrics, self._config.select)

    def _best_epoch(self) -> int:
        merits = list(map(self._merit, self._progress.epochs))
        return merits.index(max(merits))

    def _out_of_patience(self) -> bool:
        done, patience = len(self._progress.epochs), self._config.patience
        return bool(done and patience and done - 1 - self._best_epoch() >= patience)

    def _update(self, rows: np.ndarray) -> dict[str, float]:
        progress = self._progress
        started = time.perf_counter()
        lr = learning_rate(
            self._config.optimizer,
            share_done=(progress.step + 0.5) / self._planned_steps,
            dev_scores=self._scores(),
            share_of_epoch=(progress.step % self._steps_per_epoch + 0.5) / self._steps_per_epoch,
        )
        self._updater.network.at_step(progress.step)
        if rank := processes().process_index:  # So a checkpoint needs one random state, not all.
            seeds = np.random.SeedSequence([self._config.seed, rank, progress.step])
            torch.manual_seed(seeds.generate_state(1)[0])
        parts = self._updater.parts_of(self._workload, rows, self._config.accumulation)
        try:
            values = self._updater.update(parts, lr)
        except FloatingPointError as error:
            raise _divergence(progress.step + 1, str(error)) from error
        seconds = time.perf_counter() - started
        progress.step += 1
        pairs = int(np.count_nonzero(rows >= 0))
        progress.pairs += pairs
        progress.seconds += seconds
        return values | {"learning_rate": lr, "pairs": pairs, "seconds": seconds}

    def _require_finite_weights(self) -> None:
        """An update can spoil them from a finite loss, and they must not replace good ones."""
        for name, weight in self._updater.network.named_parameters():
            if weight.requires_grad and not weight.isfinite().all():
                raise _divergence(self._progress.step, f"{name} is not finite")

    def _evaluate(self, curves: Curves | None) -> tuple[dict[str, float], bool]:
        """Return the dev metrics, and whether they beat every finished epoch's."""
        step, select = self._progress.step, self._config.select
        self._updater.share_statistics()
        report = self._workload.evaluate(self._updater.network)
        score, earlier = self._sign * report.metrics[select], self._scores()
        if curves:
            best = self._sign * max([score, *earlier])
            curves.write_dev(step, report, self._workload.labels, best=best)
        with tqdm.external_write_mode():
            logger.info(
                "Epoch %.3g of %d: dev %s",
                step / self._steps_per_epoch,
                self._config.epochs,
                self._side.headline(report.metrics),
            )
        now = self._merit(report.metrics)
        is_best = all(now > self._merit(epoch) for epoch in self._progress.epochs)
        return {"step": step, **report.metrics}, is_best

    def _end_epoch(self, curves: Curves) -> None:
        metrics, is_best = self._evaluate(curves)
        self._progress.epochs.append(metrics)
        if is_best:
            self._progress.best_weights = trained_weights(self._updater.network)
            self._publish(self._progress.best_weights, self._summary(metrics, finished=False))

    def _finish(self, curves: Curves, *, is_new_step: bool) -> None:
        progress = self._progress
        if progress.step % self._steps_per_epoch:
            # A stop inside an epoch competes for the model folder but stays out of the
            # checkpoint, where it would sway patience and the schedule of a resumed run.
            metrics, is_best = self._evaluate(curves if is_new_step else None)
            if is_best:
                weights = trained_weights(self._updater.network)
                self._publish(weights, self._summary(metrics, finished=True))
                return
        best = progress.epochs[self._best_epoch()]
        is_improving = best["step"] == self._planned_steps and len(progress.epochs) > 1
        if is_improving and self._config.optimizer.schedule == "restarts":
            logger.info(
                f"Dev was still improving. To go on, pass {option('resume', True)} and more epochs."
            )
        self._publish(progress.best_weights, self._summary(best, finished=True))

    def _summary(self, kept: Mapping[str, float], *, finished: bool) -> dict[str, Any]:
        progress = self._progress
        return {
            "finished": finished,
            "steps": progress.step,
            "best_step": kept["step"],
            "dev": {name: value for name, value in kept.items() if name not in ("step", "loss")},
            "train_seconds": progress.seconds,
            "train_pairs_per_second": progress.pairs / progress.seconds,
            "epochs": progress.epochs,
        }
