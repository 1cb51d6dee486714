"""What a probed recording shows at the probe's frequencies."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response import frequencies
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.frequencies import (
    TINY,
    Complex,
    Frequencies,
    detrended,
)
from wp_controller.learners.frequency_response.loop import PidLoop

AXES = 2  # along which the inertia may change: enough for a motion between three poses
STILL = 0.002  # rad/s: slower than this, friction has no clear direction


@dataclass(frozen=True)
class Spectra:
    """A probed trial. The three spectra have the shape (probe lines, joints).

    Attributes:
        command: In N m or rad/s.
        direction: Of the sign of the velocity, which Coulomb friction follows.
        position: In rad, from both the measured position and the measured velocity.
        velocity_filter: The delay and lag of the measured velocity in s, shape (2, joints).
        axes: The motion's principal components, each as long as its RMS, shape (AXES, joints).
        extremes: The motion's furthest poses, in units of the axes, shape (poses, AXES).
        swept_command: Of the command times the pose along each axis, shape (AXES, lines, joints).
        swept_direction: The same, of the direction.
    """

    command: Complex
    direction: Complex
    position: Complex
    velocity_filter: Array
    axes: Array
    extremes: Array
    swept_command: Complex
    swept_direction: Complex


def analyse(loop: PidLoop, recording: Recording) -> Spectra:
    """The spectra of a probed trial, in time that is linear in its length."""
    _, lines = frequencies.probe_lines(loop)
    reference, error = (
        np.median(abs(_at_lines(loop, detrended(signal))), axis=0)
        for signal in (recording.reference_position, recording.error)
    )
    if np.all(reference <= error / 2):  # noise alone would show the controller, not the arm
        raise BadInput("the recording's reference holds no probe: add `trial.probe` to it")
    velocity_filter = _velocity_filter(loop, recording)
    speed, direction = true_speed(loop, recording, velocity_filter)
    acceleration = np.diff(speed, axis=0, append=speed[-1:]) / loop.period
    axes, along = _principal_components(loop, recording.reference_position)
    furthest = np.unique(
        (along @ np.array(list(product((-1, 0, 1), repeat=AXES))).T).argmax(axis=0)
    )
    return Spectra(
        command=_at_lines(loop, detrended(recording.command)),
        direction=_at_lines(loop, direction),
        position=_at_lines(loop, acceleration) / lines.s**2,
        velocity_filter=velocity_filter,
        axes=axes,
        extremes=along[furthest],
        swept_command=np.array(
            [_at_lines(loop, detrended(recording.command) * a[:, None]) for a in along.T]
        ),
        swept_direction=np.array([_at_lines(loop, direction * a[:, None]) for a in along.T]),
    )


def true_speed(loop: PidLoop, recording: Recording, velocity_filter: Array) -> tuple[Array, Array]:
    """The speed over the tick before each row, and its expected sign over the tick after.

    The two sensors are weighted by their noise at each frequency. Both are (ticks, joints).
    """
    ticks = len(recording.time)
    every = Frequencies(np.fft.rfftfreq(ticks, loop.period), loop.period)
    sensor = every.lagged(*velocity_filter)
    position_noise, velocity_noise = _noise(loop, recording)
    first, second = position_noise * abs(every.rate) ** 2, velocity_noise / abs(sensor) ** 2
    differenced = np.fft.rfft(_differenced(loop, recording), axis=0)
    measured = np.fft.rfft(recording.velocity, axis=0) / sensor
    speed = (second * differenced + first * measured) / (first + second)
    low_pass = 1 / (1 + (every.hertz / frequencies.band(loop)[1]) ** 4)
    scatter = np.sqrt(np.mean(low_pass**2 * first * second / (first + second), axis=0))
    ahead = np.fft.irfft(speed * low_pass * np.exp(1j * every.omega * loop.period), ticks, axis=0)
    return np.fft.irfft(speed, ticks, axis=0), np.tanh(ahead / np.maximum(scatter, STILL))


def above_band(loop: PidLoop, signal: Array) -> tuple[Frequencies, Complex]:
    """The top of a signal's spectrum, where it is sensor noise, scaled to that noise's RMS.

    The signal has the shape (ticks, joints), and the spectrum (frequencies, joints).
    """
    window = frequencies.fade(len(signal), loop.period)
    hertz = np.fft.rfftfreq(len(signal), loop.period)
    top = hertz > min(2 * frequencies.band(loop)[1], 0.35 / loop.row_period)
    top[len(signal) // (2 * loop.stride) + 1 :] = False  # the recording's rows show no more
    spectrum = np.fft.rfft(window * detrended(signal), axis=0) / np.linalg.norm(window)
    return Frequencies(hertz[top], loop.period), spectrum[top]


def _principal_components(loop: PidLoop, path: Array) -> tuple[Array, Array]:
    """The axes, and the pose along them at each tick. One that only a probe moves along is 0."""
    centred = np.pad(path - path.mean(axis=0), ((0, 0), (0, AXES)))
    variances, vectors = np.linalg.eigh(centred.T @ centred / len(path))
    sizes, vectors = np.sqrt(abs(variances[-AXES:])), vectors[:, -AXES:]
    vectors = vectors * (sizes > loop.probe_amplitude)
    return (vectors * sizes).T[:, :-AXES], centred @ vectors / (sizes + TINY)


def _noise(loop: PidLoop, recording: Recording) -> list[Array]:
    """The variances of the measured position and velocity."""
    spectra = (above_band(loop, x)[1] for x in (recording.position, recording.velocity))
    return [np.mean(abs(spectrum) ** 2, axis=0) + TINY for spectrum in spectra]


def _differenced(loop: PidLoop, recording: Recording) -> Array:
    return np.diff(recording.position, axis=0, prepend=recording.position[:1]) / loop.period


def _at_lines(loop: PidLoop, signal: Array) -> Complex:
    """The signal's cycles are added up, so that a longer trial has less noise but no more lines."""
    cycle = frequencies.cycle(loop)
    faded = signal * frequencies.fade(len(signal), loop.period)
    cycles = np.pad(faded, ((0, -len(signal) % cycle), (0, 0))).reshape(-1, cycle, signal.shape[1])
    return np.fft.rfft(cycles.sum(axis=0), axis=0)[frequencies.probe_lines(loop)[0]] / len(signal)


def _velocity_filter(loop: PidLoop, recording: Recording) -> Array:
    """The delay and lag that best turn the position's difference into the measured velocity.

    This is total least squares over a grid. The joints share one answer unless their data differ.
    """
    _, lines = frequencies.probe_lines(loop)
    differenced = _at_lines(loop, detrended(_differenced(loop, recording)))
    measured = _at_lines(loop, detrended(recording.velocity))
    position_noise, velocity_noise = _noise(loop, recording)
    delays = loop.period * np.array([0, -0.5, 0.5, 1, 2, 4])
    choices = np.array(list(product(delays, [0, loop.period, *np.geomspace(0.001, 0.05, 24)])))
    sensor = lines.lagged(*choices.T)[..., None]
    variance = velocity_noise + position_noise * abs(sensor * lines.rate[..., None]) ** 2
    misfit = abs(measured[:, None] - sensor * differenced[:, None]) ** 2 / variance
    deviance = len(lines) * np.log(misfit.sum(axis=0) + TINY)
    deviance[deviance.sum(axis=1).argmin()] -= CONSTANTS.evidence**2
    return choices[deviance.argmin(axis=0)].T
