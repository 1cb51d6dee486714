"""CPU time and peak memory of the learners and of their files, from small inputs to large ones.

Each case runs in a process of its own, on one thread. The time leaves out imports and the making
of the input. The memory is the peak of the whole process, so it includes both.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial
from scipy.signal import lfilter

from wp_controller import Correction, Parameter, PidLoop, Recording, Tuner
from wp_controller.core.trial import scored
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.recordings import load_recording, save_recording
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import Session
from wp_controller.tuning.settings import RunSettings

GAINS = {"p": 30.0, "i": 10.0, "d": 8.0}  # stable on a joint of 1 kg m², even at 50 Hz
EFFORT = 50.0  # N m


class Stopwatch(dict):
    """The CPU time in s of each step of a case."""

    @contextmanager
    def __call__(self, step):
        began = time.process_time()
        yield
        self[step] = time.process_time() - began


def joint_names(joints):
    return [f"j{k}" for k in range(joints)]


def gain_parameters(count):
    """p, i and d for as many joints as it takes."""
    gains = [(joint, kind) for joint in joint_names(count // 3 + 1) for kind in GAINS][:count]
    return [Parameter(f"{j}.{k}", GAINS[k], GAINS[k] / 10, GAINS[k] * 100, j) for j, k in gains]


def terms_by_joint(values):
    terms = {}
    for name, value in values.items():
        own = terms.setdefault(name.partition(".")[0], {"tracking": 0.0, "roughness": 0.0})
        own["tracking"] += 50 / value
        own["roughness"] += value / 50
    return terms


def waves(joints, rate, seconds):
    """A path that starts at rest, in rad, shape (ticks, joints)."""
    times = np.arange(round(rate * seconds))[:, None] / rate
    return 0.2 * (1 - np.cos(times * np.linspace(2, 3, joints)))


def mass_matrix(joints, chains):
    """In kg m². A chain gets lighter towards its tip, and all of its joints are coupled."""
    length = joints // chains
    sizes, places = np.geomspace(2, 0.5, length), np.arange(length)
    links = np.outer(sizes, sizes) * 0.7 ** abs(places[:, None] - places)
    return np.eye(joints) + np.kron(np.diag(np.linspace(1, 0.5, chains)), links)


def closed_loop(reference, period, chains=1):
    """The recording of coupled joints under GAINS, with a delay of two ticks and noise."""
    rate = Polynomial([1, -1]) / period  # a backward difference, in powers of one tick's delay
    control = GAINS["i"] + GAINS["p"] * rate + GAINS["d"] * rate**2
    noise = np.random.default_rng(0).normal(0, 1e-6, reference.shape)
    # All joints have the same gains, so each mode of the mass matrix is a loop of its own.
    masses, modes = np.linalg.eigh(mass_matrix(reference.shape[1], chains))
    error = (reference - noise) @ modes
    for mode, mass in enumerate(masses):
        plant = mass * rate**3 + rate**2
        closed = plant + Polynomial([0, 0, 1]) * control
        error[:, mode] = lfilter(plant.coef, closed.coef, error[:, mode])
    error = error @ modes.T
    position, command = reference - error, lfilter(control.coef, rate.coef, error, axis=0)
    wanted_speed, speed = (lfilter(rate.coef, 1, x, axis=0) for x in (reference, position))
    times, joints = period * np.arange(len(reference)), tuple(joint_names(reference.shape[1]))
    return Recording(times, reference, wanted_speed, position, speed, command, command, joints)


def loop_cost(recording):
    tracking = np.mean((recording.error / 0.002) ** 2, axis=0)
    roughness = np.mean((np.diff(recording.command, axis=0) / EFFORT / 0.005) ** 2, axis=0)
    rows = zip(joint_names(len(tracking)), tracking, roughness, strict=True)
    return {joint: {"tracking": t, "roughness": r} for joint, t, r in rows}


def default_tuner(timed, folder, parameters):
    """The median of 20 trials, with two terms and a strain for each joint."""
    tuner, spent = Tuner(gain_parameters(parameters)), []
    for _ in range(20):
        with timed("ask"):
            trial = tuner.ask()
        cost = terms_by_joint(trial.values)
        strain = dict.fromkeys(cost, 0.2)
        with timed("tell"):
            tuner.tell(trial, cost, strain)
        spent.append(timed.pop("ask") + timed.pop("tell"))
    timed[f"ask and tell, {tuner.setup.chosen_method}"] = np.median(spent)


def tuner_with_loop(timed, folder, joints, rate, seconds, chains=1):
    """The first trial, which is probed: the fit of the plant and the design of new gains."""
    gains = {joint: [f"{joint}.{kind}" for kind in GAINS] for joint in joint_names(joints)}
    loop = PidLoop(gains, 1 / rate, seconds, EFFORT, loop_cost)
    tuner = Tuner(gain_parameters(3 * joints), loop=loop, phase_margin=30)
    with timed("ask"):
        trial = tuner.ask()
    recording = closed_loop(waves(joints, rate, seconds) + trial.probe, loop.period, chains)
    cost = loop_cost(recording)
    with timed("tell"):
        tuner.tell(trial, cost, recording=recording)
    assert not tuner.no_effect(), "a joint that is not measured would be left out of the design"


def several_chains(timed, folder, joints, chains):
    """As `tuner_with_loop`, on chains of equal length that do not move each other."""
    tuner_with_loop(timed, folder, joints, 1000, 6, chains)


def correction(timed, folder, joints, rate, seconds):
    """The first trial, on drives that lag by 50 ms, and the command for the same path."""
    path, learner = waves(joints, rate, seconds), Correction(joint_names(joints), 1 / rate)
    decay = np.exp(-1 / (0.05 * rate))
    measured = lfilter([0, 1 - decay], [1, -decay], path, axis=0)
    with timed("learn"):
        assert learner.learn(path, path, measured)
    with timed("command"):
        learner.command(path)
    with timed("save"):
        learner.save(folder / "correction.json")
    with timed("load"):
        Correction.load(folder / "correction.json")


def recording_file(timed, folder, joints, rate, seconds):
    """A trial's CSV file in the run folder."""
    recording = closed_loop(waves(joints, rate, seconds), 1 / rate)
    with timed("save"):
        save_recording(folder / "trial.csv", recording)
    with timed("load"):
        load_recording(folder / "trial.csv")


def optimize(timed, folder, trials):
    """The default method on 12 gains, saving to a file as it goes."""
    tuner, file = Tuner(gain_parameters(12)), folder / "tuner.json"
    with timed("optimize"):
        tuner.optimize(terms_by_joint, trials, file=file, progress=False)
    with timed("save"):
        tuner.save(file)
    with timed("load"):
        Tuner.load(file)


class FormulaRig(Rig):
    """A plant that takes no time."""

    def run(self, trial):
        return scored(terms_by_joint(trial.values))


def journal(timed, folder, trials):
    """Reopening a run of 21 gains, whose one real trial is copied to make the journal long."""
    settings, written = RunSettings(), Journal.create(folder, {"settings": {}, "parameters": []})
    Session(settings, FormulaRig(), written).learn(Tuner(gain_parameters(21)), {})
    written.close()
    head, line = (folder / "journal.jsonl").read_text().splitlines(keepends=True)
    with (folder / "journal.jsonl").open("w") as file:
        file.writelines([head, *[line] * trials])
    with timed("resume"):
        session = Session(settings, FormulaRig(), Journal.reopen(folder))
    assert session.counts["learn"] == trials


MOTION = "joints: {}, {} Hz, {} s"
SHORT = [(1, 50, 1), (7, 50, 1), (7, 1000, 1), (7, 50, 600), (7, 1000, 60)]
CASES = {  # each case, with the form in which its sizes are shown, and those sizes
    default_tuner: ("{:,} parameters", [(3,), (21,), (90,), (1000,), (10_000,)]),
    tuner_with_loop: (MOTION, [*SHORT, (7, 1000, 600), (16, 1000, 6), (30, 1000, 6)]),
    several_chains: ("joints: {} in {} chains, 1000 Hz, 6 s", [(16, 2), (30, 5)]),
    correction: (MOTION, [*SHORT, (7, 1000, 600), (30, 50, 6), (30, 1000, 60)]),
    recording_file: (MOTION, [(1, 50, 1), (7, 1000, 6), (7, 1000, 60), (30, 1000, 6)]),
    optimize: ("{:,} trials", [(200,), (2000,)]),
    journal: ("{:,} trials", [(1000,), (10_000,)]),
}


def row(case, size):
    """One line of the table."""
    timed = Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        case(timed, Path(folder), *size)
    times = "; ".join(f"{step} {1e3 * seconds:,.1f}" for step, seconds in timed.items())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    name = case.__name__.replace("_", " ")
    return f"| {name} | {CASES[case][0].format(*size)} | {times} | {peak:,.0f} |"


def main():
    by_name = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser("python -m benchmarks.timing.learners", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=by_name, default=list(by_name))
    cases = [by_name[name] for name in parser.parse_args().cases]
    print("| Case | Size | CPU time, ms | Peak memory, MiB |\n|---|---|---|---|", flush=True)
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for case in cases:
            for size in CASES[case][1]:
                print(pool.apply(row, (case, size)), flush=True)


if __name__ == "__main__":
    main()
