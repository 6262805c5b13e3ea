"""SIGTERM, with which a scheduler takes a machine back, is put off until training has been saved."""

import logging
import signal
import threading
from types import FrameType


class Terminated(SystemExit):
    """Ends the program with the status that a shell gives to SIGTERM."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


class Termination:
    """Inside `with`, SIGTERM only sets `asked`. On leaving, the previous handler gets it, and we exit."""

    def __init__(self) -> None:
        self.asked = False
        self._previous = signal.getsignal(signal.SIGTERM)
        # Python lets only the main thread set a handler, and cannot put back one that it reports as None.
        in_main_thread = threading.current_thread() is threading.main_thread()
        self._listens = in_main_thread and self._previous not in (None, signal.SIG_IGN)

    def __enter__(self) -> "Termination":
        if self._listens:
            signal.signal(signal.SIGTERM, self._note)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._listens:
            signal.signal(signal.SIGTERM, self._previous)
        if failure is Terminated:
            logging.getLogger(__name__).warning(
                "Stopped by SIGTERM. Run the study again to carry on from here."
            )
        if self.asked and callable(self._previous):
            signal.raise_signal(signal.SIGTERM)
        if self.asked and failure is None:
            raise Terminated

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.asked = True
