"""Usage: counter.py OWN_NODE NODE... A node of PySyncObj. It answers once it has a total."""

import sys
import time

from pysyncobj import SyncObj, SyncObjConf, replicated


class Counter(SyncObj):
    def __init__(self, own: str, nodes: list[str]) -> None:
        # Its batching is on. Long timeouts keep a busy machine from holding elections.
        settings = SyncObjConf(raftMinTimeout=3, raftMaxTimeout=9, connectionTimeout=30)
        super().__init__(own, [it for it in nodes if it != own], settings)
        self.total = 0

    @replicated
    def add(self, amount: int) -> int:
        self.total += amount
        return self.total


if __name__ == "__main__":
    counter = Counter(sys.argv[1], sys.argv[2:])
    print(flush=True)
    for line in sys.stdin:
        while counter.total < int(line):
            time.sleep(0.002)
        print(flush=True)
