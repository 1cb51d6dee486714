"""Fits the arm's model to the spectra, by weighted output error in the frequency domain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.frequencies import TINY, Complex, Frequencies
from wp_controller.learners.frequency_response.mass_slopes import MassSlopes
from wp_controller.learners.frequency_response.model import ArmModel, positive_definite, rigid
from wp_controller.learners.frequency_response.spectra import Spectra

LATENCIES = np.geomspace(0.002, 0.06, 14)  # s, from which a fit may start
START_DAMPING = 0.15  # a broad resonance is found from further away than a sharp one
MOST_ITERATIONS = 25  # of Levenberg-Marquardt, which bounds its time
LOGARITHMIC = ("motor", "compliance", "relaxation")
ELASTIC = (*LOGARITHMIC, "link_damping")


@dataclass(frozen=True)
class Fit:
    """A model and how it explains the data. Arrays have the shape (recordings, lines, joints).

    Attributes:
        predicted: The position that the model gives, in rad.
        residual: What it leaves unexplained, in rad.
        variance: The residual's variance about each frequency.
        model_variance: The variance of `predicted` that comes from the model's parameters.
        extremes: The links' mass matrices in the motion's furthest poses.
    """

    model: ArmModel
    predicted: Complex
    residual: Complex
    variance: Array
    model_variance: Array
    extremes: Sequence[Array] = ()

    @property
    def deviance(self) -> float:
        """Minus twice the log-likelihood, up to a constant."""
        return float(2 * np.log(self.variance).sum())


def fit(lines: Frequencies, spectra: Sequence[Spectra], interface: str) -> Fit:
    """The rigid model, or the elastic one if the data call for it."""
    data = _Data(lines, spectra)
    if interface == "velocity":
        return data.refine(data.drive_start(), ("mass", "latency"), coupled=False)
    fields = ("mass", "damping", "friction", "latency")
    stiff = data.refine(data.rigid_start(), fields)
    if (start := data.elastic_start(stiff)) is not None:
        elastic = data.refine(start, fields + ELASTIC)
        price = len(ELASTIC) * len(start.mass) * CONSTANTS.evidence**2
        if elastic.deviance + price < stiff.deviance:
            return data.with_changing_inertia(elastic, fields + ELASTIC)
    return data.with_changing_inertia(stiff, fields)


class _Data:
    """The spectra of all recordings, each of the shape (recordings, lines, joints)."""

    def __init__(self, lines: Frequencies, spectra: Sequence[Spectra]) -> None:
        self.lines = lines
        self._spectra = spectra
        self.command = np.array([one.command for one in spectra])
        self.direction = np.array([one.direction for one in spectra])
        self.position = np.array([one.position for one in spectra])
        self.joints = self.position.shape[-1]
        kernel = lines.kernel(lines, 4 * CONSTANTS.smoothing)
        self._average = kernel / kernel.sum(axis=1, keepdims=True)

    def drive_start(self) -> ArmModel:
        """Drives that follow their velocity commands, after the latency that fits best."""
        zeros, ones = np.zeros((self.joints,)), np.ones(self.joints)
        models = [
            rigid(np.diag(ones * time / 2), ones, zeros, _split(time / 2)) for time in LATENCIES
        ]
        return min(models, key=lambda model: np.log(self._variance(self._predict(model))).sum())

    def rigid_start(self) -> ArmModel:
        """Regresses the acceleration on the commands and directions, at each of the latencies."""
        target = _real(self.position * self.lines.s)
        fits = []
        for time in LATENCIES:
            applied = self.command * self.lines.lagged(*_split(time))
            inputs = _real(np.concatenate([applied, self.direction], axis=-1) / self.lines.s)
            weights, residual = _regress(inputs, target)
            fits.append((np.log((residual**2).sum(axis=0) + TINY).sum(), time, weights))
        _, time, weights = min(fits, key=lambda one: one[0])
        mobility = self._mobility(weights[: self.joints])
        friction = -np.diag(weights[self.joints :]) / np.diag(mobility)
        friction = np.clip(friction, 0, np.linalg.norm(self.command[0], axis=0))
        mass = np.linalg.inv(mobility).astype(float)
        return rigid(mass, np.zeros(self.joints), friction, _split(time))

    def elastic_start(self, stiff: Fit) -> ArmModel | None:
        """Adds to each joint's regression the resonance that helps most. None if none helps."""
        s, hertz = self.lines.s, self.lines.hertz
        omegas = 2 * np.pi * np.geomspace(1.5 * hertz.min(), 1.2 * hertz.max(), 24)
        modes = s**2 / (s**2 + 2 * START_DAMPING * omegas * s + omegas**2)
        target, joints = _real(self.position * s), np.arange(self.joints)
        fits = []
        for time in LATENCIES:
            torque = self._torque(replace(stiff.model, latency=_split(time))) / s
            ringing = _real(torque[..., None] * modes[:, None]).reshape(len(target), -1)
            weights, residual = _regress(_real(torque), np.hstack([target, ringing]))
            rest = residual[:, : self.joints]
            extra = residual[:, self.joints :].reshape(len(target), self.joints, -1)
            overlap = np.maximum(np.einsum("rj,rjm->jm", rest, extra), 0)
            heights = overlap / (np.einsum("rjm,rjm->jm", extra, extra) + TINY)
            mode = (heights * overlap).argmax(axis=1)
            height, before = heights[joints, mode], (rest**2).sum(axis=0) + TINY
            after = before - height * overlap[joints, mode]
            shared = weights[:, self.joints :].reshape(self.joints, self.joints, -1)
            mobility = weights[:, : self.joints] - shared[:, joints, mode] * height
            fits.append((np.log(after).sum(), time, mobility, height, mode, np.max(before / after)))
        _, time, mobility, height, mode, best_gain = min(fits, key=lambda one: one[0])
        if len(target) * np.log(best_gain) < (2 * CONSTANTS.evidence) ** 2:
            return None
        mobility = self._mobility(mobility)
        motor = 1 / (np.diag(mobility) + np.maximum(height, 0.2 * np.diag(mobility)))
        mass = positive_definite(np.linalg.inv(mobility) - np.diag(motor), 0.05)
        return replace(
            stiff.model,
            mass=mass,
            motor=motor,
            compliance=(1 / motor + np.diag(np.linalg.inv(mass))) / omegas[mode] ** 2,
            relaxation=2 * START_DAMPING / omegas[mode],
            damping=np.zeros(self.joints),
            latency=_split(time),
        )

    def refine(self, start: ArmModel, fields: Sequence[str], coupled: bool = True) -> Fit:
        """Levenberg-Marquardt on `fields`, with a weak prior that the start is right.

        The first of the fields is the mass.
        """
        vector = _Parameterisation(start, fields, coupled, np.linalg.norm(self.command[0], axis=0))
        x, model, marquardt = np.zeros(vector.size), start, 1e-3
        identity, predicted = np.eye(vector.size), self._predict(start)
        for _ in range(MOST_ITERATIONS):
            precision, residual = 2 / self._variance(predicted), self.position - predicted
            mass, others = self._slopes(model, vector)
            gram, pull = _normal_equations(mass, others, residual, precision)
            hessian = gram * np.outer(vector.scale, vector.scale) + identity
            descent = pull * vector.scale - x
            free = (x > vector.lower) | (descent > 0)
            before, gain = np.sum(abs(residual) ** 2 * precision) + x @ x, 0.0
            while gain <= 0 and marquardt < 1e3:
                trial = x.copy()
                damped = (hessian + marquardt * hessian * identity)[np.ix_(free, free)]
                trial[free] += np.linalg.solve(damped, descent[free])
                trial = np.clip(trial, vector.lower, vector.upper)
                candidate = vector.model(trial)
                if np.linalg.eigvalsh(candidate.mass)[0] > 0:
                    output = self._predict(candidate)
                    after = np.sum(abs(self.position - output) ** 2 * precision) + trial @ trial
                    gain = before - after
                marquardt *= 0.2 if gain > 0 else 10
            if gain > 0:
                x, model, predicted = trial, candidate, output
            if gain < 1:
                break
        slopes = np.concatenate([mass.jacobian(), others], axis=-1).reshape(-1, vector.size)
        root = vector.scale[:, None] * np.linalg.cholesky(np.linalg.inv(hessian))
        spread = np.array([slopes.real, slopes.imag]) @ root
        model_variance = np.sum(spread**2, axis=(0, -1)).reshape(predicted.shape)
        variance = self._variance(predicted)
        return Fit(model, predicted, self.position - predicted, variance, model_variance)

    def with_changing_inertia(self, fitted: Fit, fields: Sequence[str]) -> Fit:
        """Regresses the residual on a mass matrix that changes along the motion, and fits again.

        The matrix is L exp(X) Lᵀ, with X symmetric and linear in the pose.
        """
        model, at, last = fitted.model, self.lines, self._spectra[-1]
        root, (rows, columns) = np.linalg.cholesky(model.mass), np.triu_indices(self.joints)
        to_links = root.T @ np.linalg.inv(model.link_stiffness(at))
        paths, inertial = CONSTANTS.inertia_change * to_links.transpose(0, 2, 1), []
        for one in self._spectra:
            torque = (
                one.swept_command * at.lagged(*model.latency) - model.friction * one.swept_direction
            )
            torque = np.tensordot((one.axes @ np.linalg.pinv(last.axes)).T, torque, axes=1)
            inertial.append(-(at.s**2) * (to_links @ torque[..., None])[..., 0])
        axes = [MassSlopes(paths, one, (rows, columns)) for one in np.swapaxes(inertial, 0, 1)]
        precision = 2 / fitted.variance
        gram = np.block([[axis.gram(precision, other) for axis in axes] for other in axes])
        pull = np.hstack([axis.product(precision, fitted.residual[..., None])[0] for axis in axes])
        x = np.linalg.solve(gram + np.eye(len(gram)), pull).reshape(len(axes), -1)
        by_axis = np.zeros((len(axes), self.joints, self.joints))
        by_axis[:, rows, columns] = by_axis[:, columns, rows] = x
        self.position = self.position - sum(map(MassSlopes.change, axes, by_axis))
        model = (fitted := self.refine(model, fields)).model
        changes = CONSTANTS.inertia_change * np.tensordot(last.extremes, by_axis, axes=1)
        values, vectors = np.linalg.eigh(changes)
        roots = np.linalg.cholesky(model.mass) @ vectors * np.exp(values / 2)[:, None]
        return replace(fitted, extremes=roots @ roots.transpose(0, 2, 1))

    def _mobility(self, weights: Array) -> Array:
        """The inverse mass matrix. Each pair of entries is weighted by how well it is excited."""
        power = np.sum(abs(self.command) ** 2, axis=(0, 1))[:, None] + TINY
        return positive_definite((weights * power + (weights * power).T) / (power + power.T), 0.02)

    def _torque(self, model: ArmModel) -> Complex:
        return self.command * self.lines.lagged(*model.latency) - model.friction * self.direction

    def _predict(self, model: ArmModel) -> Complex:
        torque = self._torque(model).transpose(1, 2, 0)
        links = np.linalg.solve(model.link_stiffness(self.lines), torque)
        return (model.twist(self.lines) @ links).transpose(2, 0, 1)

    def _variance(self, predicted: Complex) -> Array:
        """Averaged as a velocity, in which the noise is nearly white."""
        scale = abs(self.lines.s) ** 2
        return self._average @ (abs(self.position - predicted) ** 2 * scale) / scale + TINY

    def _slopes(self, model: ArmModel, vector: _Parameterisation) -> tuple[MassSlopes, Complex]:
        """The prediction's derivatives in the mass, and in the other fields.

        The latter have the shape (recordings, lines, joints, parameters).
        """
        at = self.lines
        to_links, twist = np.linalg.inv(model.link_stiffness(at)), model.twist(at)
        plant, from_links = twist @ to_links, to_links.transpose(0, 2, 1)
        links = (to_links @ self._torque(model)[..., None])[..., 0]
        motors = (twist @ links[..., None])[..., 0]

        def each(paths: Complex, torques: Complex) -> Complex:
            return paths * torques[:, :, None, :]

        applied = plant @ (self.command * at.lagged(*model.latency))[..., None]
        timing = np.hstack([1j * at.omega, at.rate / (1 + model.latency[1] * at.rate)])
        slopes = {
            "damping": each(plant, -at.s * motors),
            "friction": each(plant, -self.direction),
            "latency": -applied * timing[:, None],
        }
        if model.compliance.any():
            loads = model.links(at)
            wound = model.springs(at) * (loads @ links[..., None])[..., 0]
            relaxed = model.relaxation * at.s / (1 + model.relaxation * at.s)
            slopes["motor"] = each(plant, -model.motor * at.s**2 * motors)
            slopes["compliance"] = each(from_links @ loads, wound)
            slopes["link_damping"] = each(from_links, -at.s * links)
            slopes["relaxation"] = -slopes["compliance"] * relaxed[:, None]
        others = np.concatenate([slopes[name] for name in vector.fields[1:]], axis=-1)
        return MassSlopes(from_links, -(at.s**2) * links, vector.entries), others


class _Parameterisation:
    """Some fields of a model as a vector: 0 at the start, and 1 for a change of their own size."""

    def __init__(
        self, start: ArmModel, fields: Sequence[str], coupled: bool, command: Array
    ) -> None:
        joints, inertia = len(start.mass), np.diag(start.mass) + start.motor
        self.start = start
        self.fields = fields
        self.entries = np.triu_indices(joints) if coupled else np.diag_indices(joints)
        scales = {
            "mass": np.sqrt(np.outer(inertia, inertia))[self.entries],
            "damping": inertia * 2 * np.pi * CONSTANTS.lowest_frequency,
            "link_damping": inertia * 2 * np.pi * CONSTANTS.lowest_frequency,
            "friction": command + TINY,
            "latency": np.full(2, start.latency.sum()),
        } | dict.fromkeys(LOGARITHMIC, np.ones(joints))
        self._scales = {name: scales[name] for name in fields}
        self.scale = np.concatenate(list(self._scales.values()))
        self.size, self.upper = self.scale.size, 10.0
        self.lower = np.concatenate([self._lowest(name) for name in fields])

    def model(self, x: Array) -> ArmModel:
        """The model at `x`."""
        ends = np.cumsum([scale.size for scale in self._scales.values()])
        changed = {}
        for name, change in zip(self.fields, np.split(x * self.scale, ends[:-1]), strict=True):
            value = getattr(self.start, name)
            if name == "mass":
                matrix = np.zeros_like(value)
                matrix[self.entries] = matrix[self.entries[::-1]] = change
                changed[name] = value + matrix
            else:
                changed[name] = value * np.exp(change) if name in LOGARITHMIC else value + change
        return replace(self.start, **changed)

    def _lowest(self, name: str) -> Array:
        scale = self._scales[name]
        if name == "mass":
            rows, columns = self.entries
            return np.where(
                rows == columns, -0.99 * self.start.mass[rows, rows] / scale, -self.upper
            )
        return -self.upper * scale if name in LOGARITHMIC else -getattr(self.start, name) / scale


def _normal_equations(
    mass: MassSlopes, others: Complex, residual: Complex, precision: Array
) -> tuple[Array, Array]:
    """The real parts of Jᴴ W J and Jᴴ W `residual`, where J is the slopes side by side."""
    columns = np.concatenate([others, residual[..., None]], axis=-1)
    rows = _real((columns * np.sqrt(precision)[..., None]).reshape(-1, columns.shape[-1]))
    mixed = mass.product(precision, columns)
    whole = np.block([[mass.gram(precision, mass), mixed.T], [mixed, rows.T @ rows]])
    return whole[:-1, :-1], whole[-1, :-1]


def _split(time: float) -> Array:
    """A latency, as equal parts of delay and lag."""
    return np.full(2, time / 2)


def _real(spectra: Complex) -> Array:
    """Real rows for a regression: one for each real and imaginary part of a line."""
    rows = spectra.reshape(-1, *spectra.shape[min(2, spectra.ndim - 1) :])
    return np.concatenate([rows.real, rows.imag])


def _regress(inputs: Array, targets: Array) -> tuple[Array, Array]:
    """Least squares: the weights, and the residuals."""
    gram = inputs.T @ inputs
    weights = np.asarray(
        np.linalg.solve(gram + np.diag(1e-9 * np.diag(gram) + TINY), inputs.T @ targets), float
    )
    return weights, targets - inputs @ weights
