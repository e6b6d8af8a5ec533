"""The MCP server on standard input and output."""

import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

import msgspec
from mcp import types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from decision_core import limits
from decision_core.decisions import Decision
from decision_core.mcp import answers, tools
from decision_core.mcp.answers import Answer
from decision_core.mcp.robot import Robot
from decision_core.reasons import Code


class AgentServer:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        # Proposals have threads of their own, so that no number of them can keep a stop waiting.
        self._proposals = ThreadPoolExecutor(limits.PENDING_PROPOSALS)
        self._closing = False
        self._listed_for = ""

    async def serve(self) -> None:
        server: Server[Any] = Server(
            "decision-gate",
            instructions=tools.INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, self._exit)
        # ROS starts and ends inside this block, where the SDK sends whatever else is printed to stderr.
        async with stdio_server() as (reading, writing):
            looking = loop.run_in_executor(None, self._robot.look)
            try:
                await server.run(reading, writing, options)
            finally:
                self._withdraw()
                await asyncio.wait([looking])
                self._robot.close()

    def _withdraw(self) -> None:
        self._closing = True
        self._proposals.shutdown(cancel_futures=True)

    def _exit(self) -> None:
        """The thread that reads standard input cannot be interrupted, so there is no orderly way out."""
        self._withdraw()
        os._exit(0)

    async def _list_tools(self, context: ServerRequestContext[Any], _: Any) -> types.ListToolsResult:
        await asyncio.to_thread(self._robot.look)
        policy = self._robot.policy
        self._listed_for = policy.digest
        return types.ListToolsResult(tools=tools.tools(policy, self._robot.proposer))

    async def _call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        answer = await self._answer(context, call.name, call.arguments or {})
        if self._listed_for not in ("", self._robot.policy.digest):
            self._listed_for = ""
            await context.session.send_tool_list_changed()
        text = types.TextContent(type="text", text=msgspec.json.encode(answer.fields).decode())
        return types.CallToolResult(content=[text], structured_content=answer.fields, is_error=answer.failed)

    async def _answer(
        self, context: ServerRequestContext[Any], name: str, arguments: dict[str, Any]
    ) -> Answer:
        if name == tools.STOP:  # whatever came with it
            return await asyncio.to_thread(self._robot.stop)
        if name == tools.STATUS:
            return await asyncio.to_thread(self._robot.status)
        if name not in (tools.ACT, tools.PREVIEW):
            return answers.undecided(Code.NOT_AUTHORISED, f"there is no tool {name!r:.60}")
        try:
            ask = msgspec.convert(arguments, tools.Ask)
        except msgspec.ValidationError as error:
            return answers.undecided(Code.BAD_PARAMETER, str(error)[: limits.TEXT_CHARS])
        if "\0" in ask.skill + ask.action + ask.task:
            return answers.undecided(Code.BAD_PARAMETER, "ROS would cut a text short at its NUL character")
        return await self._propose(context, ask, preview=name == tools.PREVIEW)

    async def _propose(self, context: ServerRequestContext[Any], ask: tools.Ask, preview: bool) -> Answer:
        loop, over, steps = asyncio.get_running_loop(), threading.Event(), count(1)

        def abandoned() -> bool:
            return over.is_set() or self._closing

        def report(decision: Decision) -> None:
            if not abandoned():
                text = "; ".join(map(str, (decision.phase, *decision.reasons)))
                asyncio.run_coroutine_threadsafe(
                    context.session.report_progress(next(steps), None, text), loop
                )

        try:
            return await loop.run_in_executor(
                self._proposals, self._robot.propose, ask, preview, abandoned, report
            )
        finally:
            over.set()
