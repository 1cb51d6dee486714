"""A Gymnasium environment as the plant, in this process. A cost is minus a reward."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.trial import WHOLE, Episode, Trial, scored
from wp_controller.errors import BadInput
from wp_controller.policies import Actor, Layout, make_policy, tuned_parameters
from wp_controller.rigs.gymnasium.settings import GymnasiumSettings
from wp_controller.tuning.job import Job
from wp_controller.tuning.rig import Rig

MOST_STEPS = 100_000  # ends an episode of an environment that has no time limit


class GymnasiumRig(Rig):
    """One trial is one episode.

    The state is the flattened observation (`obs0`, `obs1`, ...), then `time` in steps. The actions
    of a Discrete space are levels spread evenly from -1 to 1, and a command takes the nearest.
    """

    def __init__(self, settings: GymnasiumSettings) -> None:
        if settings.method == "online_reinforce":
            raise BadInput("method: online_reinforce needs a plant that is never reset")
        try:
            import gymnasium
        except ImportError:
            raise BadInput("rig: this needs Gymnasium: pip install gymnasium") from None
        self._seed, self._spaces = settings.seed, gymnasium.spaces
        try:
            self._environment: Any = gymnasium.make(settings.environment)
        except (gymnasium.error.Error, ImportError, ValueError) as error:
            raise BadInput(f"environment: cannot make {settings.environment!r}: {error}") from error
        self._layout = self._describe()
        self.policy = make_policy(settings.policy, self._layout, settings.seed)
        self.parameters = tuned_parameters(self.policy, settings.parameters)

    @classmethod
    def opened(cls, job: Job[Any], start: bool) -> nullcontext[tuple[Rig, Job[Any]]]:
        return nullcontext((cls(job.settings), job))

    def run(self, trial: Trial) -> Episode:
        environment, actor, costs = self._environment, Actor(self.policy, trial), []
        seed = np.random.SeedSequence([self._seed, trial.id]).generate_state(1)
        observation, _ = environment.reset(seed=int(seed[0]))
        for step in range(MOST_STEPS):
            _, command = actor.act(self.state(observation, step))
            observation, reward, terminated, truncated, _ = environment.step(self.action(command))
            costs.append(-float(reward))
            if terminated or truncated:
                break
        return replace(scored({WHOLE: {"cost": sum(costs)}}), rollout=actor.rollout(costs))

    def state(self, observation: Any, step: int) -> Array:
        """What the policy reads at this step of an episode, shape (inputs,)."""
        flat = self._spaces.flatten(self._environment.observation_space, observation)
        return np.append(np.asarray(flat, float), step)

    def action(self, command: Array) -> Any:
        """The environment's action for the policy's `command`, of shape (outputs,)."""
        space = self._environment.action_space
        if self._layout.levels:
            return int(space.start + np.abs(command - self._layout.levels).argmin())
        return np.clip(command.reshape(space.shape), space.low, space.high).astype(space.dtype)

    def _describe(self) -> Layout:
        seen, done = self._environment.observation_space, self._environment.action_space
        discrete = isinstance(done, self._spaces.Discrete)
        if not (seen.is_np_flattenable and (discrete or isinstance(done, self._spaces.Box))):
            raise BadInput(
                "environment: needs observations of a fixed size, and Box or Discrete actions;"
                f" it has {seen} and {done}"
            )
        inputs = (*(f"obs{k}" for k in range(self._spaces.flatdim(seen))), "time")
        if discrete:
            return Layout(inputs, ("action",), tuple(np.linspace(-1, 1, done.n).tolist()))
        return Layout(inputs, tuple(f"action{k}" for k in range(self._spaces.flatdim(done))))
