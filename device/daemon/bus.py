"""The one stream. A part publishes what it makes, subscribes to what it needs, and asks for what it wants done."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from skyseam.base.errors import InputError
from skyseam.base.messages import Message
from skyseam.device.requests import Answer, Request

Kind = TypeVar("Kind", bound=Message)
Asked = TypeVar("Asked", bound=Request[Any])


class Inbox(Generic[Kind]):
    """When it is full the oldest message is lost, so a slow subscriber delays nobody."""

    def __init__(self, size: int) -> None:
        self.lost = 0
        self._messages: deque[Kind] = deque(maxlen=size)
        self._has_some = asyncio.Event()

    def put(self, message: Kind) -> None:
        if len(self._messages) == self._messages.maxlen:
            self.lost += 1
        self._messages.append(message)
        self._has_some.set()

    async def take(self) -> list[Kind]:
        """All that are waiting, once there is one. Safe to cancel."""
        await self._has_some.wait()
        self._has_some.clear()
        return [self._messages.popleft() for _ in range(len(self._messages))]


class Bus:
    def __init__(self) -> None:
        self._subscribers: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        self._latest: dict[type, dict[str, Any]] = defaultdict(dict)
        self._answerers: dict[tuple[type, str], Callable[[Any], Awaitable[Any]]] = {}

    def publish(self, message: Message) -> None:
        if message.is_state:
            self._latest[type(message)][message.subject] = message
        for kind in type(message).__mro__:
            for subscriber in self._subscribers.get(kind, ()):
                subscriber(message)

    def subscribe(self, kind: type[Kind], subscriber: Callable[[Kind], None]) -> None:
        """To a kind and its subclasses. It runs within `publish`, so work that can take long or fail needs an inbox."""
        self._subscribers[kind].append(subscriber)

    def unsubscribe(self, kind: type[Kind], subscriber: Callable[[Kind], None]) -> None:
        self._subscribers[kind].remove(subscriber)

    def inbox(self, kind: type[Kind], size: int) -> Inbox[Kind]:
        self.subscribe(kind, (inbox := Inbox[Kind](size)).put)
        return inbox

    def latest(self, kind: type[Kind]) -> Kind | None:
        return self.latest_by_subject(kind).get("")

    def latest_by_subject(self, kind: type[Kind]) -> dict[str, Kind]:
        return dict(self._latest[kind])

    def answer(self, kind: type[Asked], answerer: Callable[[Asked], Awaitable[Any]], subject: str = "") -> None:
        self._answerers[kind, subject] = answerer

    async def ask(self, request: Request[Answer]) -> Answer:
        if not (answerer := self._answerers.get((type(request), request.subject))):
            in_use = ", ".join(subject for kind, subject in self._answerers if kind is type(request)) or "none"
            raise InputError(f"{request.subject} is turned off, or not used in this mode. In use: {in_use}")
        answer: Answer = await answerer(request)
        return answer
