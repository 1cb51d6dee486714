"""What drives the error in a trial, whatever the gains: the motion, its load, and noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.learners.frequency_response import frequencies, spectra
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.frequencies import (
    TINY,
    Complex,
    detrended,
)
from wp_controller.learners.frequency_response.loop import FEED_FORWARD, D, P, PidLoop
from wp_controller.learners.frequency_response.response import Plant

SAMPLES = 4  # of the spectrum, at each frequency of the grid


@dataclass(frozen=True)
class Disturbance:
    """Spectra whose squares add up to a trial's mean squares, shape (grid, joints, samples).

    With the plant's inverse Z, the load `Z error + command` is the same under any gains.

    Attributes:
        error: In rad.
        velocity_error: In rad/s.
        command: In N m or rad/s.
        reference_velocity: In rad/s.
    """

    error: Complex
    velocity_error: Complex
    command: Complex
    reference_velocity: Complex


def observed(loop: PidLoop, recording: Recording, gains: Array) -> Disturbance:
    """The disturbance in a trial that had no probe, under `gains` of the shape (joints, 4)."""
    error = _spectrum(detrended(recording.error))
    velocity_error = _spectrum(detrended(recording.reference_velocity - recording.velocity))
    command, speed = _spectrum(recording.command), _spectrum(recording.reference_velocity)
    if loop.interface == "velocity":
        # Some controllers feed the next cycle's velocity forward. That lead is not a load.
        every = frequencies.harmonics(len(recording.time), loop.period)
        p, i, d, feed_forward = gains.T
        command = (p + i / every.rate) * error + d * velocity_error + feed_forward * speed
    return _on_grid(loop, recording, gains, [error, velocity_error, command, speed])


def reconstructed(loop: PidLoop, recording: Recording, gains: Array, plant: Plant) -> Disturbance:
    """The disturbance that a probed trial would have had without its probe.

    Below the probe's band it is as recorded. But a probe dithers the friction, so that is
    replaced by the friction of the motion alone. The sensors' noise is taken to be white.
    `gains` have the shape (joints, 4).
    """
    response, ticks = plant.response, len(recording.time)
    every = frequencies.harmonics(ticks, loop.period)
    slow = np.clip(3 * (1 - every.hertz / CONSTANTS.lowest_frequency), 0, 1)
    reference_velocity = slow * _spectrum(recording.reference_velocity)
    _, dithered = spectra.true_speed(loop, recording, response.velocity_filter)
    friction = _spectrum(_direction(recording, slow)) - slow * _spectrum(dithered)
    command = slow * _spectrum(recording.command) + response.model.friction * friction

    top, position = spectra.above_band(loop, recording.position)
    _, velocity = spectra.above_band(loop, recording.velocity)
    differenced = position * top.rate * top.lagged(*response.velocity_filter)
    power = np.mean(abs(differenced) ** 2, axis=0) + TINY
    derived = np.clip(np.mean(differenced.conj() * velocity, axis=0).real / power, 0, 1)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random((2, *command.shape)))
    first, second = (
        (1 - slow) * phase * np.sqrt(np.mean(abs(noise) ** 2, axis=0) / len(every))
        for phase, noise in zip(phases, (position, velocity - derived * differenced), strict=True)
    )
    sensor = every.rate * every.lagged(*response.velocity_filter)
    error = slow * _spectrum(detrended(recording.error))
    velocity_error = sensor * (error + derived * first) + second
    signals = [error + first, velocity_error, command, reference_velocity]
    return _on_grid(loop, recording, gains, signals)


def _spectrum(signal: Array) -> Complex:
    """Without the mean, and scaled so that its squares add up to the signal's variance."""
    return np.fft.rfft(signal, axis=0)[1:] * np.sqrt(2) / len(signal)


def _direction(recording: Recording, slow: Array) -> Array:
    """The way in which each joint of the motion moves, or last moved."""
    ticks = len(recording.time)
    spectrum = np.fft.rfft(recording.reference_velocity, axis=0)
    spectrum[1:] *= slow
    speed = np.fft.irfft(spectrum, ticks, axis=0)
    moving = abs(speed) > np.maximum(0.1 * abs(speed).max(axis=0), 5 * spectra.STILL)
    last = np.maximum.accumulate(moving * np.arange(ticks)[:, None], axis=0)
    return np.take_along_axis(np.sign(speed) * moving, last, axis=0)


def _on_grid(
    loop: PidLoop, recording: Recording, gains: Array, signals: list[Complex]
) -> Disturbance:
    """Adds each line, with a random phase, to a sample at the nearest frequency of the grid.

    The last sample is the mean load that the integrator did not yet hold at the start: a step,
    with the spectrum that gives it its full mean square where there is no integral action.
    What it did hold is put at the lowest frequency, so that gains without `i` pay for that sag.
    """
    ticks, grid = len(recording.time), frequencies.grid(loop)
    hertz = np.fft.rfftfreq(ticks, loop.period)[1:]
    edges = np.sqrt(grid.hertz[1:, 0] * grid.hertz[:-1, 0])
    places = np.searchsorted(edges, hertz), np.arange(hertz.size) % SAMPLES
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random((hertz.size, 1, 1)))
    samples = np.zeros((len(grid), SAMPLES + 1, len(gains), len(signals)), complex)
    np.add.at(samples, places, phases * np.stack(signals, axis=-1))

    speed = recording.reference_velocity[0]
    held = recording.command[0] - gains[:, P] * recording.error[0]
    held -= gains[:, D] * (speed - recording.velocity[0]) + gains[:, FEED_FORWARD] * speed
    angles = np.arctan(4 * np.pi * loop.duration * np.concatenate([[0], edges, [np.inf]]))
    shares = np.diff(angles)[:, None] / (np.pi / 2)
    samples[:, -1, :, 2] = np.sqrt(shares) * (recording.command.mean(axis=0) - held)
    samples[0, 0, :, 2] += held
    return Disturbance(*samples.transpose(3, 0, 2, 1).astype(np.complex64))
