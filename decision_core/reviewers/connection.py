"""What both SDKs share: the key, an HTTP client that sends no other credential, and safe error texts."""

import os
import ssl
from collections.abc import AsyncIterator
from typing import Annotated, TypeAlias

import httpx2
from msgspec import Meta

from decision_core import limits
from decision_core.policy.review import Server
from decision_core.reasons import BadInput
from decision_core.reviewers.channel import Unavailable, Unusable

NO_KEY = "unused"
"""What the SDKs are given, so that they neither look for a key of their own nor ever hold the real one."""
REPLY_BYTES = 1_000_000
Tokens: TypeAlias = Annotated[int, Meta(ge=0, le=2**31)]

_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent", "x-stainless-raw-response"}
"""All that is sent. The OpenAI SDK reads the last one back from its own request."""
_ABOUT_THE_KEY = (401, 403)
_ABOUT_THE_QUESTION = (400, 413, 422)
_CONNECTIONS = 16


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > REPLY_BYTES:
                raise httpx2.ReadError(f"its reply is over {REPLY_BYTES} bytes")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class Connection:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._key = os.environ.get(server.api_key_env, "").strip() if server.api_key_env else ""
        if server.api_key_env and not self._key:
            raise BadInput(f"the environment variable {server.api_key_env} is not set; it must hold the key")
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadInput(f"the environment variable {server.api_key_env} holds characters that no key has")
        self.client = httpx2.AsyncClient(
            verify=ssl.create_default_context(),
            timeout=server.timeout_s,
            limits=httpx2.Limits(max_connections=max(_CONNECTIONS, server.parallel)),
            follow_redirects=False,
            event_hooks={"request": [self._sign], "response": [self._cap]},
        )

    def redact(self, text: str, chars: int = limits.TEXT_CHARS) -> str:
        """Whatever a server says may be journalled, and may echo the key."""
        return (text.replace(self._key, "[key]") if self._key else text)[:chars]

    def refused(self, status: int, body: object) -> Exception:
        if status in _ABOUT_THE_KEY:  # such replies quote parts of the key
            name = self._server.api_key_env
            hint = f"check the key in {name}" if name else "it wants a key; name one with `api_key_env`"
            return Unavailable(f"HTTP {status}: {hint}")
        cause = f"HTTP {status}: {self.redact(str(body), limits.NAME_CHARS)}"
        return Unusable(cause) if status in _ABOUT_THE_QUESTION else Unavailable(cause)

    def broken(self, error: Exception) -> Exception:
        cause = self.redact(str(error.__cause__ or "") or str(error), limits.NAME_CHARS)
        return Unavailable(f"no answer from {self._server.base_url}: {cause}")

    async def _sign(self, request: httpx2.Request) -> None:
        # The SDKs add headers from the environment, which were meant for their makers' own servers.
        for name in [name for name in request.headers if name not in _HEADERS]:
            del request.headers[name]
        request.headers["accept-encoding"] = "identity"
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    @staticmethod
    async def _cap(response: httpx2.Response) -> None:
        if isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = _Capped(response.stream)
