"""Every process pays for what it imports, so each imports only what it uses."""

import subprocess
import sys

import wp_controller

STAGES = {  # run in this order, in one process
    "errors": "import wp_controller.errors",
    "settings": "import wp_controller.tuning.settings, wp_controller.tuning.loop",
    "one learner": (
        "from wp_controller import Parameter, Tuner;"
        "tuner = Tuner([Parameter('x', 1.0, 0.0, 2.0)], 'weight_perturbation');"
        "tuner.tell(tuner.ask(), 1.0)"
    ),
    "correction": "from wp_controller import Correction",
}
OTHER_LEARNERS = {
    f"wp_controller.learners.{name}"
    for name in ("trust_region", "fitted", "textbook", "correction", "frequency_response.response")
}


def test_a_process_imports_only_the_learner_that_it_runs():
    script = "\n".join(
        ["import sys", *(f"{code}; print(*sys.modules)" for code in STAGES.values())]
    )
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    loaded = {stage: set(line.split()) for stage, line in zip(STAGES, lines, strict=True)}

    ours = {name for name in loaded["errors"] if name.startswith("wp_controller")}
    assert ours == {"wp_controller", "wp_controller.errors"}
    assert "numpy" not in loaded["errors"]
    chosen = "wp_controller.learners.weight_perturbation"
    assert chosen in loaded["one learner"] - loaded["settings"]
    assert not OTHER_LEARNERS & loaded["one learner"]
    assert not {"scipy", "matplotlib"} & loaded["correction"]


def test_every_exported_name_loads_and_is_listed():
    for name in wp_controller.__all__:
        assert getattr(wp_controller, name).__name__ == name
    assert set(wp_controller.__all__) <= set(dir(wp_controller))
