"""Real Chromium, driven through its DevTools protocol over a pair of pipes, so that it opens no port."""

import base64
import itertools
import json
import os
import select
import subprocess
import time
from contextlib import contextmanager

from tests.cli.test_diff import find_chromium

_PATIENCE_SECONDS = 60
_FLAGS = ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync")
_FLAGS += ("disable-component-update", "no-proxy-server", "remote-debugging-pipe")
_FLAGS += ("host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",)  # so it can reach nothing but loopback
_KEY_CODES = {"Tab": 9, "Enter": 13, "/": 191}


@contextmanager
def chromium(folder):
    flags = [*_FLAGS, f"user-data-dir={folder}", *(["no-sandbox"] if os.geteuid() == 0 else [])]
    # Chromium reads from descriptor 3 and writes to 4. It ends when they close, so it cannot outlive the tests.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", find_chromium()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with subprocess.Popen([*command, *(f"--{flag}" for flag in flags)], **pipes) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


class Browser:
    def __init__(self, process):
        self.events = []
        self._process = process
        self._ids = itertools.count(1)
        self._unread = b""

    def call(self, method, session=None, **params):
        request = {"id": next(self._ids), "method": method, "params": params}
        self._process.stdin.write(json.dumps(request | ({"sessionId": session} if session else {})).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE_SECONDS)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    @contextmanager
    def tab(self, address, before_load=""):
        """`before_load` is a script that runs before the page's own."""
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        tab = Tab(self, self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"])
        try:
            for domain in ("Page", "Runtime", "Network", "Log"):
                tab.call(f"{domain}.enable")
            tab.call("Emulation.setFocusEmulationEnabled", enabled=True)
            tab.call("Page.addScriptToEvaluateOnNewDocument", source=before_load)
            tab.resize(1280, 800)
            tab.call("Page.navigate", url=address)
            yield tab
        finally:
            self.call("Target.closeTarget", targetId=target)


class Tab:
    def __init__(self, browser, session):
        self._browser = browser
        self._session = session

    def call(self, method, **params):
        return self._browser.call(method, self._session, **params)

    def run(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def texts(self, selector):
        """What a person reads in each matching element."""
        found = self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => it.innerText)")
        return [" ".join(text.split()) for text in found]

    def wait_for(self, words, selector="body"):
        self.wait_until(lambda: any(words in text for text in self.texts(selector)))

    def wait_until(self, holds):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < deadline, (self.texts("body"), self.faults())
            time.sleep(0.05)

    def click(self, words):
        """Clicks the first link or button with just these words, once there is one."""
        find = f"[...document.querySelectorAll('a[href], button')].find((it) => it.innerText === {json.dumps(words)})"
        self.wait_until(lambda: self.run(f"((found) => (found?.click(), Boolean(found)))({find})"))

    def press(self, key):
        text = {"Enter": "\r", "Tab": ""}.get(key, key)
        for phase in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=phase, key=key, text=text, windowsVirtualKeyCode=_KEY_CODES[key])

    def enter(self, text):
        self.call("Input.insertText", text=text)
        self.press("Enter")

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.call("Emulation.setDeviceMetricsOverride", mobile=False, **size)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def requests(self):
        return [event["request"]["url"] for event in self._events("Network.requestWillBeSent")]

    def faults(self):
        """Uncaught exceptions, and whatever the content security policy refused."""
        refused = [each for each in self._events("Log.entryAdded") if each["entry"]["source"] != "network"]
        return self._events("Runtime.exceptionThrown") + [each for each in refused if each["entry"]["level"] == "error"]

    def _events(self, method):
        self.run("0")  # events are read only during a call
        own = (each for each in self._browser.events if each.get("sessionId") == self._session)
        return [each["params"] for each in own if each.get("method") == method]
