"""What the tests of data runs share."""

from builder import TraceTest
from dataflow import Program
from product import output_of, report


def said(*arguments):
    return " ".join(output_of(*arguments).split())


class DataTest(TraceTest):
    def setUp(self):
        super().setUp()
        self.program = Program()
        self.a, self.b, self.c = (self.program.memory() for _ in range(3))

    def data(self, *steps):
        return self.write(self.program.data(*steps), "app.data")

    def found(self):
        return report(self.data())["data"]

    def races(self):
        return [(race["earlier"]["name"], race["later"]["name"], race["doubt"]) for race in self.found()["races"]]


class JoinedTest(DataTest):
    def loop(self, body, steps=12):
        self.program.actions.clear()
        self.program.steps.clear()
        self.program.copy("set", 20, None, self.program.memory())
        for step in range(steps):
            self.program.step()
            body(step)
            self.program.add("sync", line=90)
        self.program.step()

    def branches(self, _step=0, **second):
        self.program.kernel("encode", writes=[self.a], us=400, line=3)
        self.program.kernel("score", **{"writes": [self.b], "us": 400, "line": 4, **second})
        self.program.kernel("merge", reads=[self.a, self.b], writes=[self.c], us=100, line=5)

    def files(self, *steps):
        return self.write(self.program.timed(), "app.cctrace"), self.data(*steps)

    def top(self, *steps):
        return report(*self.files(*steps))["findings"][0]
