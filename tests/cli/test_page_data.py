"""A data run on the page."""

from data_test import JoinedTest
from dataflow import TEXTURE
from page import PageTest

# How many pixels of the timeline have the colour of a data edge.
EDGE_PIXELS = """const {canvas} = currentStage.timelines[0], {width, height} = canvas;
const pen = penOf(Object.assign(document.createElement("canvas"), {width, height}));
pen.drawImage(canvas, 0, 0);
pen.fillStyle = getComputedStyle(document.documentElement).getPropertyValue("--measured");
pen.fillRect(0, 0, 1, 1);
const pixels = new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
return pixels.filter(pixel => pixel === pixels[0]).length - 1;"""


class DataPage(PageTest, JoinedTest):
    def choose(self, row):
        self.browser.driver.execute_script("currentStage.goTo(currentStage.timelines[0], arguments[0])", row)
        self.browser.driver.execute_script("currentStage.fit()")
        self.browser.settle()
        return self.browser.driver.execute_script(EDGE_PIXELS)

    def test_a_chosen_kernels_edges_are_drawn_and_named(self):
        self.loop(self.branches)
        self.open("report", *self.files())
        self.assertIn("longest chain of conflicts is 500 us", self.text("#findings"))
        self.assertEqual(self.choose(0), 0)
        self.assertIn("None on this timeline", self.text(".conflicts"))
        self.assertGreater(self.choose(6), 200)
        self.assertIn("it reads what encode writes it reads what score writes", self.text(".conflicts"))
        self.assertIn("score overwrites what it reads", self.text(".conflicts"))
        self.browser.one(".conflicts button").click()
        self.assertEqual(self.text("#details h2"), "encode")

    def test_races_and_unknown_work_are_said(self):
        self.loop(lambda step: self.branches(stream=21, hidden=TEXTURE))
        self.open("report", *self.files())
        self.assertIn("Race: merge (app.py:5) reads what score (app.py:4) writes", self.text("#warnings"))
        self.choose(5)
        self.assertIn("Unknown: it may use a texture", self.text(".conflicts"))

    def test_without_a_data_run_there_is_no_word_of_it(self):
        self.loop(self.branches)
        self.open("report", self.files()[0])
        self.assertEqual(self.choose(6), 0)
        self.assertNotIn("conflict", self.text("#details"))
