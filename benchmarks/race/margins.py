"""Compare measured gain margins with the gain at which each simulated arm really goes unstable.

The gains are an arm's good ones, with p halved and i cut to a tenth. Each arm is probed twice.
"""

from __future__ import annotations

import math

import numpy as np

from benchmarks.race.heat import ARMS, limit_db, load_rig
from benchmarks.race.rig import DURATION
from wp_controller import PidLoop, design_probe, measure


def row(arm: str) -> str:
    rig = load_rig(arm)
    gains = np.reshape(ARMS[arm]["good_gains"], (-1, 3)) * [0.5, 0.1, 1]
    table = dict(zip(rig.joints, gains.tolist(), strict=True))
    loop = PidLoop(table, rig.flaws.period, DURATION, rig.limit)
    probed, share = [], 0.0
    for seed in range(2):
        probed.append(rig.run(gains, seed, design_probe(loop, {}, probed)).recording)
        added = probed[-1].command - rig.run(gains, seed).recording.command
        share = max(share, *(added.std(axis=0) / rig.limit))
    joints = measure(loop, {}, probed).joints.values()
    resonances = [joint.resonance_hz for joint in joints if joint.resonance_hz]
    cells = [
        f"{min((joint.gain_db for joint in joints), default=math.nan):.1f}",
        f"{limit_db(lambda factor: rig.growth(factor * gains) > 1):.1f}",
        f"{limit_db(lambda factor: bool(rig.run(factor * gains, 0).tripped)):.1f}",
        f"{share:.1%}",
        f"{min(resonances):.0f} to {max(resonances):.0f}" if resonances else "",
    ]
    return "| " + " | ".join([arm, *cells]) + " |"


def main() -> None:
    print("| Arm | Measured, dB | Unstable at, dB | Trips at, dB | Probe | Resonances, Hz |")
    print("|---" * 6 + "|")
    for arm, spec in ARMS.items():
        if "best_with_margin" in spec:
            print(row(arm), flush=True)


if __name__ == "__main__":
    main()
