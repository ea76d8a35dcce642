"""Scores a trained policy on fresh paths of a world, and finds the best that can be done there."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

import outpace
from outpace.compute.launch import on_device
from outpace.compute.tiles import LANES
from outpace.mandate.costs import read_costs
from outpace.mandate.fund import SHORTFALL
from outpace.rcnn.constant_mix import holding_constant
from outpace.rcnn.network import PolicyNetwork
from outpace.rollout.passes import Rollout
from outpace.scenarios.paths import Paths

YEARS = 10


def run_on_history(world, years, seed, **changes):
    """The world's job on one history from it."""
    options = {"periods_per_year": world.frequency, "signals": world.signal_names}
    job = world.job | {"seed": seed} | changes
    return outpace.run(job, world.history(years, seed), unit="decimal", **options)


def best_policy(world):
    """One that is trained on the world itself."""
    scenarios = {
        "type": "custom",
        "simulate": world.simulate,
        "columns": world.columns,
        "periods_per_year": world.frequency,
        "train_paths": 2**16,
        "test_paths": 100,
    }
    return outpace.run(world.job | {"scenarios": scenarios, "seed": 0}).policy


class Truth:
    """The same fresh paths for every policy. Objectives are for 1 paid in."""

    def __init__(self, world, paths=2**15):
        self._world, self._count = world, paths
        drawn = world.simulate(np.random.default_rng(1), paths, YEARS * world.frequency + 1)
        assets = world.rows.shape[1]
        returns, signals = drawn[:, 1:, :assets], drawn[:, :-1, assets:]
        weights = np.array([world.benchmark.get(name, 0) for name in world.rows], np.float32)
        table = np.dstack([returns, returns @ weights, signals])
        tiles = table.reshape(-1, LANES, *table.shape[1:]).transpose(0, 2, 3, 1)
        self._tiles, self._columns = on_device(tiles, "cpu"), [*world.rows, "", *world.signal_names]

    def objective(self, policy):
        return self._score(self._network(policy), self._paths(policy))

    def gains(self, policy, constant_mix):
        """Over the benchmark, then over the mix: the share of the objective, and the fee in bp."""
        network, paths = self._network(policy), self._paths(policy)
        weights = on_device([constant_mix[name] for name in policy.terms.assets], "cpu")
        mix = PolicyNetwork(holding_constant(network.rollout), weights)
        held = network.run(paths).holding_the_benchmark.deviations[SHORTFALL].mean().item()

        def after_fee(bps):
            costs = replace(network.rollout.costs, management=bps / 1e4)
            charged = replace(network, rollout=replace(network.rollout, costs=costs))
            return self._score(charged, paths)

        def worth(rival):
            return brentq(lambda bps: np.log(after_fee(bps) / rival + 1e-9), -3000, 3000, xtol=0.2)

        own = after_fee(0)
        return [(1 - own / rival, worth(rival)) for rival in (held, self._score(mix, paths))]

    def _score(self, network, paths):
        return network.run(paths).deviations[SHORTFALL].mean().item()

    def _network(self, policy):
        costs = read_costs(policy.terms.costs, policy.terms.assets)
        rollout = Rollout(policy.architecture, policy.calendar, costs)
        return PolicyNetwork(rollout, on_device(policy.parameters, "cpu"))

    def _paths(self, policy):
        names, first = (
            [*policy.terms.assets, "", *policy.terms.signals],
            len(policy.terms.assets) + 1,
        )
        tiles = self._tiles[:, :, [self._columns.index(name) for name in names]]
        centre, scale = (on_device(each[:, None], "cpu") for each in vars(policy.signals).values())
        tiles[:, :, first:] = (tiles[:, :, first:] - centre) / scale
        return Paths(tiles.contiguous(), self._count)
