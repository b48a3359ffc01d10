import pickle

import numpy as np
from google.protobuf.json_format import MessageToDict

from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.installations import LEFT, ago, counted, new_farm

DARK = encode_jpeg(np.zeros((240, 320, 3), np.uint8))


def test_an_unusable_picture_has_no_count_and_an_empty_pen_has_0(client):
    for image, expected in ((DARK, None), (encode_jpeg(scenes.floor()), 0)):
        result = client.detect_pigs(image, {"left": LEFT}).result
        assert (result.count, result.zones["left"]) == (expected, expected)


def test_a_pen_that_was_never_seen_has_no_count_anywhere(client):
    farm = new_farm(client)
    client.send_frame(f"{farm}/cameras/cam", ago(), DARK)
    (frame,) = counted(client, f"{farm}/pens/pen", 1)
    whole, pen = client.farm_inventory(farm), client.pen_inventory(f"{farm}/pens/pen")
    watched = next(client.watch_inventory(farm)).pens[0]
    counts = [each.estimate.count for each in (pen, watched, *whole.pens, *whole.totals)]
    assert {frame.count, pen.expected_count, pen.estimate.high, *counts} == {None}


def test_an_answer_still_works_as_a_message(client):
    pen = client.pen_inventory(f"{new_farm(client)}/pens/pen")
    assert not pen.HasField("estimate")
    assert MessageToDict(pen) == MessageToDict(pen.proto) != {}
    assert pickle.loads(pickle.dumps(pen)) == pen == pen.proto
