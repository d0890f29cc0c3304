"""Headless Chromium, driven through its DevTools pipe, so that no port is opened."""

import base64
import contextlib
import json
import os
import select
import subprocess

from tests.cluster.processes import eventually
from tests.requirements import program

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]
LAPTOP, PHONE = (1366, 768), (360, 740)


@contextlib.contextmanager
def chromium(profile):
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    # Chromium reads commands from descriptor 3, and answers on 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"]
    command = [*shell, program("chromium"), *FLAGS, *as_root, f"--user-data-dir={profile}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


class Browser:
    """One tab. ``events`` holds all that it has reported since the last page was opened."""

    def __init__(self, process):
        self._process, self._unread, self._count, self._session = process, b"", 0, {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._count:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 120)[0], "Chromium is silent"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def open(self, path, size=LAPTOP):
        metrics = {"width": size[0], "height": size[1], "mobile": size == PHONE}
        self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, **metrics)
        self.call("Log.clear")
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.reported("Page.loadEventFired"):
            self._receive()
        # That event may have been the late one of the tab's first, blank page.
        self.until("location.protocol === 'file:' && document.readyState === 'complete'")

    def until(self, condition):
        eventually(lambda: self.value(condition))

    def reported(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def complaints(self):
        """Errors, violations of the page's policy, dialogs, and anything written to the console."""
        self.value("new Promise(requestAnimationFrame)")
        return self.reported(
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
            "Page.javascriptDialogOpening",
        )

    def requests(self):
        urls = [own["request"]["url"] for own in self.reported("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def value(self, code):
        found = self.call(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in found, found
        return found["result"].get("value")

    def centre(self, selector):
        """Of the first such element that is shown, after scrolling to it."""
        return self.value(
            f"""(() => {{
              const own = [...document.querySelectorAll({selector!r})].find(e => e.checkVisibility());
              own.scrollIntoView({{block: "center"}});
              const box = own.getBoundingClientRect();
              return [box.x + box.width / 2, box.y + box.height / 2];
            }})()"""
        )

    def mouse(self, kind, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **details)

    def click(self, selector):
        for kind in ("Pressed", "Released"):
            self.mouse(kind, *self.centre(selector), button="left", clickCount=1)

    def choose(self, selector, index):
        self.value(
            f"""(() => {{
              const own = [...document.querySelectorAll({selector!r})].find(e => e.checkVisibility());
              own.selectedIndex = {index};
              own.dispatchEvent(new Event("change", {{bubbles: true}}));
            }})()"""
        )

    def picture(self, **options):
        return base64.b64decode(self.call("Page.captureScreenshot", **options)["data"])
