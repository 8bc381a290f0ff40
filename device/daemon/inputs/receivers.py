"""Listening to one receiver: keeping its bytes, decoding them, and telling its faults apart."""

import asyncio
from collections import deque

from skyseam.base.errors import DeviceFault
from skyseam.base.fix import Fix
from skyseam.base.messages import Message
from skyseam.device.assembly import ReceiverLine
from skyseam.device.daemon.context import Context
from skyseam.device.requests import Restart
from skyseam.device.state import ReceiverState
from skyseam.drivers.nmea import Decoder
from skyseam.services.store import Received

HUNT_S = 2.5  # of bytes with no sentence in them, before the next rate is tried; a handheld sends every 2 s
SILENCES_BEFORE_REOPENING = 5  # a USB adapter can wedge without an error
NO_FIX_S = 120.0
TAIL_BYTES = 1200
JUDGED_SENTENCES = 200
NOISY_SHARE, QUIET_SHARE = 0.25, 0.1  # of sentences that fail their checksum


class FixDecoded(Message, frozen=True):
    """As the receiver gave it. Once its time and place have been weighed, it goes on as a `FixHeard`."""

    is_state = False

    role: str
    fix: Fix
    arrived_s: float  # monotonic


def receivers(context: Context) -> None:
    for role, line in context.devices.receivers.items():
        Receiver(context, role, line)


class Receiver:
    def __init__(self, context: Context, role: str, line: ReceiverLine) -> None:
        self._context, self._role, self._link, self._port = context, role, line.link, line.port
        self._silence_s, self._bauds = context.config.gps[role].silence_s, deque(line.bauds)
        self._decoder = Decoder()
        self._tail = bytearray()
        self._good = self._bad = 0
        self._judged = (0, 0)  # the decoder's good and bad sentences, when its share was last judged
        self._is_garbled = self._is_noisy = False
        self._last_fix: tuple[Fix, float] | None = None
        self._no_fix_since_s = self._last_sentence_s = context.time.monotonic_s()
        self._publish_state()
        context.bus.answer(Restart, self._restart, role)
        context.supervisor.start(role, self._run)

    async def _restart(self, request: Restart) -> None:
        self._context.events.note("console", f"restarted {self._role}")
        await self._context.supervisor.restart(self._role)

    async def _run(self) -> None:
        try:
            misses = 0
            while misses < len(self._bauds):
                await self._link.open(self._bauds[0])
                misses = 1 if await self._listen() else misses + 1
                self._bauds.rotate(-1)
            self._is_garbled = True
            remedy = "Set the receiver to send NMEA 0183 or UBX, and check its wiring and voltage levels"
            raise DeviceFault("it sends bytes that are not NMEA at any usual baud rate", remedy)
        finally:
            self._link.close()
            self._last_fix = None
            self._publish_state()

    def _publish_state(self) -> None:
        fix, arrived_s = self._last_fix or (None, 0.0)
        fresh = fix if self._context.time.monotonic_s() - arrived_s < self._silence_s else None
        reception = (self._decoder.reception.satellites, self._good, self._bad, self._tail.decode("latin-1"))
        self._context.bus.publish(ReceiverState(self._role, self._port, self._bauds[0], fresh, *reception))

    async def _listen(self) -> bool:
        """At one baud rate, until the bytes stop making sense. Returns whether they ever did."""
        time, silence_s = self._context.time, self._silence_s
        self._decoder, self._judged, self._is_noisy = Decoder(time.utc_s()), (0, 0), False
        nonsense_since_s, silences = None, 0
        while silences < SILENCES_BEFORE_REOPENING:
            self._context.supervisor.expect(self._role, 2 * silence_s + 60)
            understood = self._decoder.reception.good_sentences > 0
            is_hunting = nonsense_since_s is not None and not understood
            try:
                async with asyncio.timeout(HUNT_S if is_hunting else silence_s):
                    data = await self._link.read()
            except TimeoutError:
                if is_hunting:
                    return False
                nonsense_since_s, silences = None, silences + 1
                self._context.events.hold(self._role, *_SILENT)
                self._publish_state()
                continue
            silences, now_s = 0, time.monotonic_s()
            if self._take(data, now_s):
                nonsense_since_s = None
            elif nonsense_since_s is None:
                nonsense_since_s = now_s
            elif now_s - nonsense_since_s > (silence_s if understood else HUNT_S):
                return understood
        raise DeviceFault(*_SILENT)

    def _take(self, data: bytes, arrived_s: float) -> bool:
        """Whether the bytes finished a good sentence."""
        before = self._decoder.reception
        good, bad = before.good_sentences, before.bad_sentences
        fixes = self._decoder.feed(data)
        reception = self._decoder.reception
        made_sense = reception.good_sentences > good
        self._good, self._bad = self._good + reception.good_sentences - good, self._bad + reception.bad_sentences - bad
        self._tail = (self._tail + data)[-TAIL_BYTES:]
        self._is_garbled &= not made_sense
        if not self._is_garbled:  # or a month of noise would fill the card
            self._context.bus.publish(Received(self._role, data, arrived_s))
        for fix in fixes:
            self._last_fix, self._no_fix_since_s = (fix, arrived_s), arrived_s
            self._context.bus.publish(FixDecoded(self._role, fix, arrived_s))
        if made_sense:
            self._judge(arrived_s)
        self._publish_state()
        return made_sense

    def _judge(self, now_s: float) -> None:
        events, reception = self._context.events, self._decoder.reception
        if now_s - self._last_sentence_s > self._silence_s:  # it has just come back, and may need a while
            self._no_fix_since_s = now_s
        self._last_sentence_s = now_s
        good, bad = reception.good_sentences - self._judged[0], reception.bad_sentences - self._judged[1]
        if good + bad >= JUDGED_SENTENCES:
            self._is_noisy = bad / (good + bad) > (QUIET_SHARE if self._is_noisy else NOISY_SHARE)
            self._judged = reception.good_sentences, reception.bad_sentences
        if reception.demo_mode:
            events.hold(
                self._role, "it is in demo mode, so its positions are not real", "Turn demo mode off in its menu"
            )
        elif now_s - self._no_fix_since_s > max(NO_FIX_S, self._silence_s):  # whatever it claims
            events.hold(self._role, "it has no fix", "Give its antenna a clear view of the sky, and a few minutes")
        elif self._is_noisy:
            remedy = "Check its wiring and ground; or raise its baud rate, or have it send fewer sentences"
            events.hold(self._role, "many of its sentences arrive damaged, so fixes are lost", remedy)
        else:
            events.clear(self._role)


_SILENT = ("it is silent", "Check its power and its TX wire, and that it is set to send NMEA")
