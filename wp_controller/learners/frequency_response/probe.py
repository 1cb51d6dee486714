"""A random-phase multisine, added to the reference so that it becomes a small command."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.frequency_response import frequencies, sampling
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.frequencies import TINY, Frequencies, detrended
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.response import Plant

SHAKING = 6.0  # Hz: what is slower is motion


def multisine(loop: PidLoop, gains: Array, plant: Plant | None, rng: np.random.Generator) -> Array:
    """Offsets of the reference in rad, shape (ticks, joints), that start and end at rest at 0.

    Args:
        gains: Shape (joints, 4). A joint without any gets no probe.
        plant: What earlier probes have shown, if there were any.
    """
    numbers, lines = frequencies.probe_lines(loop)
    levels = _blind_levels(loop, lines) if plant is None else _measured_levels(plant, gains, lines)
    if loop.interface == "velocity":
        levels = levels * CONSTANTS.velocity_probe
    if plant is not None:
        levels = levels * _gentle_shares(plant, gains, lines, levels)
    cycle, s = frequencies.cycle(loop), 1j * lines.omega
    p, i, d, feed_forward = gains.T
    controller = p + i / s + (d + feed_forward) * s
    command = levels * loop.limits * cycle / np.sqrt(2 * len(lines))
    spectrum = np.zeros((cycle // 2 + 1, len(gains)), complex)
    spectrum[numbers] = command * np.exp(2j * np.pi * rng.random(levels.shape))
    spectrum[numbers] *= controller.conj() / (abs(controller) ** 2 + TINY)
    probe = np.fft.irfft(spectrum, cycle, axis=0)[np.arange(loop.ticks) % cycle]
    probe *= frequencies.fade(loop.ticks, loop.period)
    return probe / np.maximum(abs(probe).max(axis=0), loop.probe_amplitude) * loop.probe_amplitude


def probe_knots(loop: PidLoop, probe: Array) -> tuple[Array, Array]:
    """A probe as the knots of a quintic spline that starts and ends at rest at 0.

    Returns:
        The times in s, from 0 to `loop.duration`, shape (knots,). The position, velocity and
        acceleration at each, shape (knots, 3, joints).
    """
    spacing = max(int(CONSTANTS.knot_time / loop.period + 1e-3), 1)
    s = 2j * np.pi * np.fft.rfftfreq(len(probe), loop.period)[:, None, None]
    spectrum = np.fft.rfft(probe, axis=0)[:, None] * s ** np.arange(3)[:, None]
    ticks = np.arange(0, len(probe) - spacing // 2, spacing)
    knots = np.fft.irfft(spectrum, len(probe), axis=0)[ticks[1:]]
    return np.append(ticks * loop.period, loop.duration), np.pad(knots, ((1, 1), (0, 0), (0, 0)))


def _blind_levels(loop: PidLoop, lines: Frequencies) -> Array:
    """The command's RMS share of its limit if every line were like this one, (lines, joints).

    It is lower where the commands of the rehearsal ring.
    """
    levels = np.full((len(lines), len(loop.gains)), CONSTANTS.blind_probe_level)
    if loop.rehearsal is None:
        return levels
    change = np.diff(detrended(sampling.regular(loop, loop.rehearsal).command), axis=0)
    every = frequencies.harmonics(len(change), loop.period)
    kernel = lines.kernel(every, CONSTANTS.smoothing) + TINY
    power = kernel @ abs(np.fft.rfft(change, axis=0)[1:]) ** 2 / kernel.sum(axis=1, keepdims=True)
    ringing = np.sqrt(power / (np.median(power, axis=0) + TINY))
    return levels / np.maximum(ringing, 1)


def _measured_levels(plant: Plant, gains: Array, lines: Frequencies) -> Array:
    """The same, but lower where the closed loops amplify a line, in any joint."""
    limits = plant.loop.limits
    open_loop = plant.feedback(gains)[..., None] * plant.matrix()
    power = abs(np.linalg.inv(np.eye(len(gains)) + open_loop) * limits / limits[:, None]) ** 2
    levels = 1 / np.sqrt(np.maximum(power.sum(axis=1), 1))
    commands = lines.interpolate(plant.grid, (power @ levels[..., None] ** 2)[..., 0])
    loudest = np.sqrt(commands.mean(axis=0).max())
    return CONSTANTS.probe_level * lines.interpolate(plant.grid, levels) / max(loudest, 1)


def _gentle_shares(plant: Plant, gains: Array, lines: Frequencies, levels: Array) -> Array:
    """The share of its `levels` at which each joint's probe keeps all within `probe_speed`."""
    loop, grid = plant.loop, plant.grid
    open_loop = plant.feedback(gains)[..., None] * plant.matrix()
    response = plant.matrix() @ np.linalg.inv(np.eye(len(gains)) + open_loop)
    speed = grid.omega**3 / (grid.omega**2 + (2 * np.pi * SHAKING) ** 2)
    power = abs(speed[..., None] * response * loop.limits) ** 2
    at_lines = lines.interpolate(grid, power.reshape(len(grid), -1)).reshape(-1, *power.shape[1:])
    allowed = np.broadcast_to(np.asarray(loop.probe_speed, float), len(gains))
    used = (at_lines * levels[:, None] ** 2).mean(axis=0) / allowed[:, None] ** 2  # joint, source
    shares = 1 / np.maximum(used.sum(axis=1), 1)
    return np.sqrt(shares / max((used @ shares).max(), 1))
