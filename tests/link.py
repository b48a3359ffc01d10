"""A farm's link: a loopback proxy that is slow, and can be cut."""

import socket
import threading
import time
from contextlib import suppress


class Link:
    def __init__(self, port, bytes_a_second):
        self._listener, self._port, self._rate = (
            socket.create_server(("127.0.0.1", 0)),
            port,
            bytes_a_second,
        )
        self.address = "{}:{}".format(*self._listener.getsockname())
        self.is_up, self.uploaded, self._sockets = True, 0, []
        self.loses_answers = False
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_up = False
        while self._sockets:
            with suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError), self._listener:
            while True:
                farm, _ = self._listener.accept()
                if not self.is_up:
                    farm.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [farm, server]
                for ends in ((farm, server, True), (server, farm, False)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, is_upload):
        with suppress(OSError), source:
            while data := source.recv(8192):
                if is_upload:
                    self.uploaded += len(data)
                    time.sleep(len(data) / self._rate)
                if is_upload or not self.loses_answers:
                    sink.sendall(data)
