"""The lifecycle node, and the loop that runs it."""

import gc
import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from decision_core import events
from decision_core.reasons import BadInput
from decision_core.ros import names
from decision_core.ros.executor import KeptExecutor
from decision_core.ros.gate import Gate
from decision_core.runtime.log import Level, Log
from decision_core.runtime.runtime import Settings
from decision_core.storage.policy_file import shipped

_PARAMETERS = {
    "policy": ("", "The policy file; default: the shipped mobile_base.yaml."),
    "autostart": (True, "Configure and activate without a lifecycle manager."),
    "shadow": (False, "Decide and record, but create no controller publisher or client."),
    "state": ("", "The folder of the ledger; default: under ROS_HOME, by namespace."),
    "journal": ("", "The folder of the journal; default: `journal` in the state folder."),
    # Fast DDS announces a participant every 3 s, and its first announcements can be missed.
    "discovery_s": (3.5, "How long to look for a rival publisher on the output before activating."),
}
_IDLE_S = 0.1
_CANCEL_WAIT_S = 2.0
_LAST_WORDS_S = 0.1
_SUCCESS, _FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE

_Transition: TypeAlias = Callable[["GateNode", Any], Any]


def _fatal_on_error(transition: _Transition) -> _Transition:
    """rclpy would swallow the exception without a word, and leave a process that does nothing."""

    def guarded(node: "GateNode", state: Any) -> Any:
        try:
            return transition(node, state)
        except Exception as error:
            node.fail(error)
            return _FAILURE

    return guarded


class GateNode(LifecycleNode):
    def __init__(self, overrides: Mapping[str, Any]) -> None:
        given = [Parameter(name, value=value) for name, value in overrides.items()]
        super().__init__(names.NODE, parameter_overrides=given)
        self.gate: Gate | None = None
        self.log = Log(self._write_log)
        self.refusal: BadInput | None = None
        self.crash: Exception | None = None
        self._created_s = time.monotonic()
        self._starting = False
        for name, (default, description) in _PARAMETERS.items():
            try:
                self.declare_parameter(name, default, ParameterDescriptor(description=description))
            except rclpy.exceptions.InvalidParameterTypeException:
                raise BadInput(f"the parameter {name} should be of type {type(default).__name__}") from None
        self.add_on_set_parameters_callback(self._check_parameters)

    # rclpy would warn whenever one of a topic's several profiles does not match. Diagnostics judge them
    # together, and each handler would slow every wait.
    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        options["event_callbacks"] = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*arguments, **options)

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        options["event_callbacks"] = SubscriptionEventCallbacks(use_default_callbacks=False)
        return super().create_subscription(*arguments, **options)

    def _write_log(self, level: Level, text: str) -> None:
        # rclpy binds a severity to each line of code that logs.
        if level == "error":
            self.get_logger().error(text)
        elif level == "warning":
            self.get_logger().warning(text)
        else:
            self.get_logger().info(text)

    def _check_parameters(self, _: Any) -> Any:
        return SetParametersResult(
            successful=self.gate is None, reason="parameters are read at configure: clean the node up first"
        )

    def _value(self, name: str) -> Any:
        return self.get_parameter(name).value

    def _settings(self) -> Settings:
        shadow, home = self._value("shadow"), Path(os.environ.get("ROS_HOME") or "~/.ros")
        own = home / names.NODE / self.get_fully_qualified_name()[1:].replace("/", ".")
        # Even in a folder that both were given, a shadow must not settle the live gate's commands.
        state = Path(self._value("state") or own).expanduser().absolute() / ("shadow" if shadow else "live")
        journal = Path(self._value("journal") or state / "journal").expanduser().absolute()
        return Settings(state, journal, shadow, self._value("use_sim_time"))

    @_fatal_on_error
    def on_configure(self, state: Any) -> Any:
        file = Path(self._value("policy") or shipped("mobile_base.yaml")).expanduser()
        settings = self._settings()
        try:
            self.gate = Gate(self, file, settings, self.log)
        except Exception as error:
            self.refusal = error if isinstance(error, BadInput) else BadInput(f"{file}: {error!r}")
            if not self._starting:
                self.log.say("error", str(self.refusal))
            return _FAILURE
        self.log.say("info", f"policy {file}; state in {settings.state}; journal in {settings.journal}")
        # What exists by now lives as long as the gate, and a full collection over it takes 30 ms.
        gc.collect()
        gc.freeze()
        return _SUCCESS

    def _discovery_left_s(self) -> float:
        if self.gate is None or self.gate.controllers.output is None:
            return 0.0
        return max(0.0, self._created_s + float(self._value("discovery_s")) - time.monotonic())

    @_fatal_on_error
    def on_activate(self, state: Any) -> Any:
        assert self.gate
        time.sleep(self._discovery_left_s())
        if rivals := self.gate.rivals():
            self.log.say("error", f"not activating: {'; '.join(rivals)}")
            return _FAILURE
        self._starting = False
        self.gate.runtime.take(events.Activated())
        self.log.say("info", "active in shadow mode: nothing is sent" if self._value("shadow") else "active")
        return _SUCCESS

    @_fatal_on_error
    def on_deactivate(self, state: Any) -> Any:
        if self.gate:
            self.gate.deactivate()
            self._heed_crash()
        return _SUCCESS

    @_fatal_on_error
    def on_cleanup(self, state: Any) -> Any:
        self.on_deactivate(state)
        gate, self.gate, self._starting = self.gate, None, False
        if gate:
            gate.controllers.flush(_LAST_WORDS_S)
            try:
                gate.close()
            except BadInput as error:
                self.log.say("error", f"the next start will be latched: {error}")
        return _SUCCESS

    on_shutdown = on_error = on_cleanup

    def fail(self, error: Exception) -> None:
        """Halts the robot and says why. The loop then ends."""
        if self.crash is None:
            self.crash = error
            self.gate.abort(error) if self.gate else self.log.fault(error)

    def _heed_crash(self) -> None:
        if self.gate and self.gate.runtime.crash:
            self.fail(self.gate.runtime.crash)

    def start(self) -> None:
        """With `autostart`, configures now, and activates as soon as there is no rival on the output."""
        self._starting = self._value("autostart")
        if self._starting and self.trigger_configure() != _SUCCESS:
            raise self.refusal or BadInput("the node could not be configured")

    def turn(self) -> None:
        """One turn of the loop: a periodic job if one is due, then the callbacks that are ready."""
        try:
            wait_s = self.gate.run_due() if self.gate else _IDLE_S
            discovered = self._starting and wait_s and not self._discovery_left_s()
            if discovered and self.gate and not self.gate.rivals():
                self.trigger_activate()
            self.executor.spin_once(timeout_sec=max(wait_s, 0.0))
        except Exception as error:
            self.gate.runtime.fault(error) if self.gate else self.fail(error)
        self._heed_crash()

    def wind_down(self) -> None:
        """Zero and the cancellations go first. Then the controllers get a moment to confirm them."""
        self._starting = False
        if self.gate:
            self.on_deactivate(None)
            for limit_s, only_for_goals in ((_CANCEL_WAIT_S, True), (_LAST_WORDS_S, False)):
                deadline_s = time.monotonic() + limit_s
                while self.gate and time.monotonic() < deadline_s:
                    if only_for_goals and not self.gate.controllers.goals:
                        break
                    self.turn()
            self.trigger_shutdown()


def run(overrides: Mapping[str, Any], ros_args: Sequence[str]) -> int:
    """Runs the node until it is signalled. Returns 1 if it failed."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: signals.append(received))
    try:
        # rclpy's own handlers would shut the context down before a zero could be published.
        rclpy.init(args=["decision-gate", *ros_args], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise BadInput(f"--ros-args: {' '.join(str(error).split())}") from None
    node, executor = GateNode(overrides), KeptExecutor()
    executor.add_node(node)
    try:
        node.start()
        while not signals and not node.crash:
            node.turn()
    finally:
        node.wind_down()
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
    return 1 if node.crash else 0
