"""The one thread that drives the node, and what it reports of itself."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from stream_gp._apps.ros.graph import Graph
from stream_gp._apps.ros.inputs import Inputs
from stream_gp._apps.ros.link import Level, Problem
from stream_gp._apps.ros.node import Node
from stream_gp._apps.ros.outputs import Outputs

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.2
_REPORT_SECONDS = 1
_REPEAT_SECONDS = 60  # a problem is logged again once it has been gone for so long


class Loop:
    def __init__(self) -> None:
        self._tasks: deque[Callable[[], None]] = deque()
        self._woken, self._awaits_poses = threading.Event(), False
        self._logged: dict[str, float] = {}
        self._drawn: object = None

    def post(self, task: Callable[[], None] = lambda: None, is_pose: bool = False) -> None:
        """From any thread. Poses are many, so they wake the loop only if a scan waits for them."""
        self._tasks.append(task)
        if self._awaits_poses or not is_pose:
            self._woken.set()

    def run(
        self, graph: Graph, node: Node, inputs: Inputs, outputs: Outputs, stop: threading.Event
    ) -> None:
        watching = threading.Thread(target=inputs.watch, args=[stop], daemon=True)
        watching.start()
        is_busy, report_at = False, 0.0
        try:
            while not stop.is_set():
                if not (graph.is_running() and (watching.is_alive() or stop.is_set())):
                    raise ConnectionError("ROS has stopped the node; does another have its name?")
                if not (is_busy or self._tasks):
                    self._woken.wait(_IDLE_SECONDS)
                self._woken.clear()
                for _ in range(len(self._tasks)):
                    self._tasks.popleft()()
                is_busy = node.step(time.time())
                self._awaits_poses = node.senses.is_waiting
                if time.monotonic() >= report_at:
                    report_at = time.monotonic() + _REPORT_SECONDS
                    inputs.needs_odometry = not node.senses.has_odometry_in_tf(time.time())
                    self._report(node, inputs.problems + node.problems(time.time()), outputs)
                    self._draw(node, outputs)
        finally:
            stop.set()
            watching.join(1)

    def _report(self, node: Node, problems: list[Problem], outputs: Outputs) -> None:
        problems.sort(key=lambda problem: -problem.level)
        answer, now = node.answer, time.monotonic()
        facts: dict[str, object] = {
            "state": answer.state if answer else "unknown",
            "landmark": node.landmark,
            "fault": (answer and answer.fault) or "",
            "skipped": node.senses.skipped,
        }
        facts |= {
            name: node.counts[name] for name in ("scans", "labels", "refused", "stale", "rescues")
        }
        level = problems[0].level if problems else Level.OK
        text = "; ".join(each.text for each in problems) or (answer.state if answer else "starting")
        outputs.diagnostics(node.robot, level, text, facts)
        self._logged = {said: at for said, at in self._logged.items() if now - at < _REPEAT_SECONDS}
        for each in problems:
            if each.text not in self._logged and not each.text.startswith("refused"):
                log.log(
                    logging.ERROR if each.level is Level.ERROR else logging.WARNING, "%s", each.text
                )
            self._logged[each.text] = now

    def _draw(self, node: Node, outputs: Outputs) -> None:
        scene = node.frame, node.link.plan(), node.landmark
        if scene != self._drawn:
            self._drawn = scene
            outputs.markers(*scene, node.answer.pose if node.answer else None)
