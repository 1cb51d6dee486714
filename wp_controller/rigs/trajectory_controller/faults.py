"""The ways in which an arm can fail a run, each with its cause and its remedy."""

from __future__ import annotations

from wp_controller.errors import Stopped
from wp_controller.motion.limits import Trip
from wp_controller.rigs.trajectory_controller.executor import TrajectoryExecutor

TELLING = 0.15  # s after which another node's trajectory can be told from the controller's hold
BEHIND = 0.03  # s that a trajectory may fall behind the clock, and
SLOWER = 0.005  # the share of its time that it may lose on top of that


class Tripped(Stopped):
    """A limit was exceeded. Unless a trial answers for it, it stops the run."""

    def __init__(self, trip: Trip) -> None:
        super().__init__(f"outside a trial, {trip}")
        self.trip = trip


def check_state(executor: TrajectoryExecutor) -> None:
    """Raise Stopped if the controller cannot be seen."""
    if executor.silent:
        raise Stopped(
            "controller_state has stopped (limits.stale_after): the controller is inactive, its "
            "clock has paused, or the link to it is lost"
        )


def check_arm(executor: TrajectoryExecutor) -> None:
    """Raise Stopped if the arm cannot be seen or does not follow, and Tripped at a limit."""
    check_state(executor)
    if executor.link.fault:
        raise Stopped(executor.link.fault)
    if executor.watch.blocked:
        raise Stopped(
            "the arm does not follow: no joint moves, although the controller pushes. Release any "
            "protective stop or brake, and see that nothing is in the way"
        )
    if executor.watch.trip:
        raise Tripped(executor.watch.trip)


def check_control(executor: TrajectoryExecutor) -> None:
    """Raise Stopped unless the controller runs our trajectory, at its full speed."""
    check_state(executor)
    goal, state = executor.running, executor.state
    if goal is None or executor.displaced:
        raise Stopped(_why_displaced(executor))
    behind = state.clock_time - state.trajectory_time
    on_time = goal.finished or behind < BEHIND + SLOWER * state.clock_time
    if not on_time and state.trajectory_time == goal.elapsed:
        raise Stopped("the controller slows the motion down or has paused. Set its speed to 100%")


def _why_displaced(executor: TrajectoryExecutor) -> str:
    def commanded() -> bool:
        moving = executor.running is None and executor.state.led
        return bool(executor.link.foreign_goal or moving)

    with executor.guarded_by(lambda: None):
        executor.wait(lambda: commanded() or executor.running or executor.watch.trip, TELLING)
    if commanded():
        return "another node sent the controller a trajectory, so the run yields. Stop that node"
    return (
        "the arm does not follow: the controller dropped our trajectory, and holds. It was "
        "activated again, or another node cancelled the goal or sent a hold. Its log says which"
    )
