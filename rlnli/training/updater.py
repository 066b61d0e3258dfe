"""One update of the weights: precision, clipping, optimisers and the learning-rate schedule."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast
from torch import Tensor, nn

from rlnli.layers.embedder import WordVectors
from rlnli.objectives.pair import Loss
from rlnli.ops.chance import drawing_from
from rlnli.settings import OptimizerSettings
from rlnli.support.processes import from_all, processes
from rlnli.support.teams import count_teams, in_teams
from rlnli.tasks.training import Workload

_WARM_UP_SHARE = 0.1
# Each team holds gradients of its own, and a product of few rows is bound by reading its weights.
_MOST_TEAMS, _FEWEST_ROWS = 4, 8

# How to compute the loss on a part of a batch, and that part's weight in the batch's loss.
LossOf = Callable[[nn.Module], Loss]
Part = tuple[LossOf, float]


def learning_rate(
    settings: OptimizerSettings,
    *,
    share_done: float,
    dev_scores: Sequence[float],
    share_of_epoch: float = 0.0,
) -> float:
    """A pure function of progress, so that a resumed run has no schedule to restore."""
    lr = float(settings.lr)
    if settings.schedule == "constant":
        return lr
    if settings.schedule == "halve":
        return lr / 2 ** sum(later < earlier for earlier, later in pairwise(dev_scores))
    if settings.schedule in ("plateau", "restarts"):
        records = pairwise(accumulate(dev_scores, max))
        lr *= settings.decay ** sum(later == earlier for earlier, later in records)
        # Each epoch of restarts ends cooled down, so a run may stop after any of them.
        return lr if settings.schedule == "plateau" else _cycle(lr, share_of_epoch)
    if settings.schedule == "step":
        return lr * settings.decay ** (len(dev_scores) // settings.decay_every)
    return _cycle(lr, share_done)


def _cycle(lr: float, share_done: float) -> float:
    if share_done < _WARM_UP_SHARE:
        return lr * share_done / _WARM_UP_SHARE
    cooled = (share_done - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE)
    return lr * (1 + math.cos(math.pi * cooled)) / 2


def _groups(
    network: nn.Module, parameters: list[nn.Parameter], weight_decay: float
) -> list[dict[str, Any]]:
    """Spare embedding tables the penalty. Without one, there is a single group."""
    if not weight_decay:
        return [{"params": parameters}]
    tables = (own for own in network.modules() if isinstance(own, nn.Embedding | WordVectors))
    spared = {parameter for table in tables for parameter in table.parameters()}
    return [
        {"params": [own for own in parameters if own not in spared], "weight_decay": weight_decay},
        {"params": [own for own in parameters if own in spared]},
    ]


def _optimizers(network: nn.Module, settings: OptimizerSettings) -> list[torch.optim.Optimizer]:
    tables = [module for module in network.modules() if isinstance(module, WordVectors)]
    is_adam = settings.name in ("adam", "adamw")
    for words in tables:
        # The other rules have no sparse form, and GPUs cannot add up sparse gradients.
        words.sparse = (is_adam or settings.name == "sgd") and processes().num_processes == 1
    sparse = [own.table for own in tables if own.table.requires_grad and is_adam]
    trained = [
        parameter
        for parameter in network.parameters()
        if parameter.requires_grad and all(parameter is not table for table in sparse)
    ]
    rules: dict[str, Callable[..., torch.optim.Optimizer]] = {
        "adam": partial(torch.optim.Adam, eps=settings.eps, fused=True),
        "adamw": partial(torch.optim.AdamW, eps=settings.eps, weight_decay=0.0, fused=True),
        "adamax": partial(torch.optim.Adamax, eps=settings.eps),
        "adadelta": partial(torch.optim.Adadelta, rho=0.95, eps=settings.eps),
        "rmsprop": partial(torch.optim.RMSprop, alpha=0.9, eps=settings.eps),
        "sgd": torch.optim.SGD,
    }
    dense = rules[settings.name](
        _groups(network, trained, settings.weight_decay), lr=float(settings.lr)
    )
    if not sparse:
        return [dense]
    return [dense, torch.optim.SparseAdam(sparse, float(settings.lr), eps=settings.eps)]


def clip_gradients(network: nn.Module, max_norm: float) -> float:
    """Like ``clip_grad_norm_``, which cannot take sparse gradients. Returns the norm before."""
    gradients: list[Tensor] = []
    for parameter in network.parameters():
        if parameter.grad is not None and parameter.grad.is_sparse:
            parameter.grad = parameter.grad.coalesce()
            gradients.append(parameter.grad.values())
        elif parameter.grad is not None:
            gradients.append(parameter.grad)
    norm = nn.utils.get_total_norm(gradients).item()
    if norm > max_norm:
        for gradient in gradients:
            gradient.mul_(max_norm / norm)
    return norm


def _meets_float16(network: nn.Module, device: torch.device, dtype: torch.dtype) -> bool:
    """Autocast runs cuDNN's recurrent layers in float16 even when bfloat16 is asked for."""
    if dtype == torch.bfloat16 and device.type == "cuda":
        return any(isinstance(module, nn.RNNBase) for module in network.modules())
    return dtype == torch.float16


def _unshared(gradient: Tensor, storages: set[int]) -> Tensor:
    """Autograd may give two weights one tensor, and a gradient is about to change in place."""
    if gradient.is_sparse:
        return gradient.clone()
    if (storage := gradient.untyped_storage().data_ptr()) in storages:
        return gradient.clone(memory_format=torch.contiguous_format)
    storages.add(storage)
    return gradient.contiguous()


class _Scoring(nn.Module):
    """Gradients are shared for what a module's ``forward`` computes, so the loss runs in one."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, compute_loss: Callable[[nn.Module], Loss]) -> Loss:
        return compute_loss(self.network)


class Updater:
    def __init__(
        self, network: Any, settings: OptimizerSettings, dtype: torch.dtype, rows_per_pass: int = 1
    ) -> None:
        sharing = DistributedDataParallelKwargs(find_unused_parameters=True)
        # Precision stays out of accelerate, which fixes it once for the whole process.
        self._accelerator = Accelerator(
            cpu=not torch.cuda.is_available(), mixed_precision="no", kwargs_handlers=[sharing]
        )
        self.device: torch.device = self._accelerator.device
        self.network, self._scoring = network, self._accelerator.prepare(_Scoring(network))
        # Fixed word vectors are buffers, and far too large to send with every step.
        for switch in ("forward_sync_buffers", "broadcast_buffers"):  # From torch 2.13, and before.
            if hasattr(self._scoring, switch):
                setattr(self._scoring, switch, False)
                break
        self._optimizers = [
            self._accelerator.prepare(optimizer) for optimizer in _optimizers(network, settings)
        ]
        self._teams = 1
        if self.device.type == "cpu" and processes().num_processes == 1:
            most = min(_MOST_TEAMS, rows_per_pass // _FEWEST_ROWS)
            self._teams = count_teams(most if network.trains_in_parts else 1)
        self._max_norm, self._dtype = settings.clip, dtype
        self._scaler = torch.GradScaler(
            self.device.type, enabled=_meets_float16(network, self.device, dtype)
        )

    def _loss(self, compute_loss: LossOf, weight: float) -> tuple[Tensor, dict[str, float]]:
        is_mixed = self._dtype != torch.float32
        # Threads would share the cached casts, and clear them for each other.
        with torch.autocast(self.device.type, self._dtype, is_mixed, self._teams == 1):
            loss = self._scoring(compute_loss)
        values = torch.stack(list(loss.curves.values())).tolist()
        curves = {name: weight * value for name, value in zip(loss.curves, values, strict=True)}
        # The processes' gradients are averaged, and the parts' must add up.
        scaled = loss.to_minimise * (weight * self._accelerator.num_processes)
        return self._scaler.scale(scaled), curves

    def _backward(self, part: Part) -> dict[str, float]:
        loss, curves = self._loss(*part)
        self._accelerator.backward(loss)
        return curves

    def _backward_in_teams(self, parts: Sequence[Part]) -> list[dict[str, float]]:
        """Seeds and the order of the sums are fixed beforehand, so timing cannot change a bit."""
        trained = [weight for weight in self.network.parameters() if weight.requires_grad]

        def work(job: tuple[Part, int]) -> tuple[Sequence[Tensor | None], dict[str, float]]:
            with drawing_from(job[1]):
                loss, curves = self._loss(*job[0])
            return torch.autograd.grad(loss, trained, allow_unused=True), curves

        seeds = torch.randint(2**32, (len(parts),)).tolist()
        results = in_teams(work, list(zip(parts, seeds, strict=True)), self._teams)
        storages: set[int] = set()
        for gradients, _ in results:
            for weight, gradient in zip(trained, gradients, strict=True):
                if gradient is not None and weight.grad is None:
                    weight.grad = _unshared(gradient, storages)
                elif gradient is not None:
                    weight.grad += gradient
        return [curves for _, curves in results]

    def _gather_gradients(self, parts: Sequence[Part]) -> dict[str, float]:
        self.network.train()  # Always: a new network may hold a backbone that is in eval mode.
        if self._teams > 1:
            groups = (parts[at : at + self._teams] for at in range(0, len(parts), self._teams))
            every = [curves for group in groups for curves in self._backward_in_teams(group)]
        else:
            with self._accelerator.no_sync(self._scoring):
                mine = list(map(self._backward, parts[:-1]))
            mine.append(self._backward(parts[-1]))
            every = [curves for share in from_all(mine) for curves in share]
        return {name: sum(curves[name] for curves in every) for name in every[0]}

    def parts_of(self, work: Workload, rows: np.ndarray, accumulation: int = 1) -> list[Part]:
        """Return this process's share of a batch. Batches are the same for any number of them."""
        rank, count = processes().process_index, processes().num_processes
        passes = np.array_split(rows, count * accumulation)[rank::count]
        # A batch is sorted by length, so taking turns gives the teams equal work.
        shares = [part[team :: self._teams] for part in passes for team in range(self._teams)]
        return [
            (partial(work.loss, rows=share), len(share) / len(rows) if work.averages_rows else 1.0)
            for share in shares
            if len(share)
        ] or [(partial(work.loss, rows=rows[:1]), 0.0)]  # The others wait for a gradient from it.

    def update(self, parts: Sequence[Part], lr: float) -> dict[str, float]:
        """Take one step and return its curves. A loss that is not finite changes no weight."""
        curves = self._gather_gradients(parts)
        for optimizer in self._optimizers:
            if isinstance(optimizer.optimizer, torch.optim.SparseAdam):
                for table in optimizer.param_groups[0]["params"]:
                    if table.grad is not None and not table.grad.is_sparse:
                        table.grad = table.grad.to_sparse(1)
            self._scaler.unscale_(optimizer.optimizer)
        norm = clip_gradients(self.network, self._max_norm)
        # In float16 an overflowing gradient is routine: the scaler skips the step and backs off.
        if not math.isfinite(curves["loss"] + (0 if self._scaler.is_enabled() else norm)):
            raise FloatingPointError(f"the loss is {curves['loss']}, the gradient norm {norm}")
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = lr
            self._scaler.step(optimizer.optimizer)
            optimizer.zero_grad()
        self._scaler.update()
        return curves | ({"gradient_norm": norm} if math.isfinite(norm) else {})

    def share_statistics(self) -> None:
        """Give every process the batch norms of the one that saves the model."""
        norms = (own for own in self.network.modules() if isinstance(own, nn.BatchNorm1d))
        broadcast([buffer for norm in norms for buffer in norm.buffers()])

    def state_dict(self) -> dict[str, Any]:
        return {
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "teams": self._teams,
            "scaler": self._scaler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if self.device.type == "cpu" and processes().num_processes == 1:
            self._teams = state.get("teams", 1)  # They decide the draws, so they stay as they were.
        if state["scaler"]:  # Empty if the run began where no scaling was needed.
            self._scaler.load_state_dict(state["scaler"])
