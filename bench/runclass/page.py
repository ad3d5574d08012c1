"""Usage: page.py RUNCLASS BULLET. Times the page in Chromium, and prints rows for main.rs's table.

Each figure runs from an action to the frame that shows its result.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile

ROUNDS = 9
CHROMIUM = (
    "exec chromium --headless --remote-debugging-pipe --window-size=1400,900 --disable-gpu "
    "--disable-background-networking --disable-component-update --no-first-run "
    '"$@" 3<&0 4>&1 >/dev/null 2>&1'
)

TIMED = """
new Promise((resolve) => {{
  const start = {start};
  {action};
  const check = () => {until}
    ? setTimeout(() => resolve(performance.now() - start))
    : requestAnimationFrame(check);
  requestAnimationFrame(check);
}})
"""

# An action, and what then comes to hold.
CASES = {
    "load the page on Bullet": ("", "document.querySelector('#classes .row')"),
    "show btRigidBody": (
        "location.hash = 'btRigidBody'",
        "document.querySelector('#pane-class .member')",
    ),
    "search Bullet on the page": (
        "search.value = 'get'; search.oninput()",
        "document.querySelector('#classes .kind.method')",
    ),
    "show a new object": (
        "statement.value = 'c = btDefaultCollisionConfiguration()'; statement.form.requestSubmit()",
        "document.querySelector('#objects .changed')",
    ),
}


class Browser:
    def __init__(self, profile: str) -> None:
        flags = [f"--user-data-dir={profile}", *(["--no-sandbox"] if os.getuid() == 0 else [])]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            ["sh", "-c", CHROMIUM, "sh", *flags], stdin=pipe, stdout=pipe
        )
        self.session: dict[str, str] = {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)

    def send(self, method: str, **params: object) -> dict:
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            reply = json.loads(b"".join(iter(lambda: self.process.stdout.read(1) or b"\0", b"\0")))
            if reply.get("id") == 1:
                return reply["result"]

    def milliseconds(self, action: str, until: str) -> float:
        script = TIMED.format(
            start="performance.now()" if action else 0, action=action, until=until
        )
        return self.send("Runtime.evaluate", expression=script, awaitPromise=True)["result"][
            "value"
        ]


def visit(browser: Browser, runclass: str, module: str) -> list[float]:
    with subprocess.Popen([runclass, "web", module], stdout=subprocess.PIPE, text=True) as server:
        try:
            browser.send("Page.navigate", url=server.stdout.readline().split()[-1])
            return [browser.milliseconds(*case) for case in CASES.values()]
        finally:
            server.terminate()


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    chromium = Browser(folder)
    with chromium.process:
        visits = [visit(chromium, *sys.argv[1:]) for _ in range(ROUNDS)]
for name, times in zip(CASES, zip(*visits, strict=True), strict=True):
    print(f"{name}\trunclass\t{statistics.median(times) * 1e3:.1f}")
