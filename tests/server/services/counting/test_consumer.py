from datetime import timedelta

from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.installations import ago, counted, new_farm, picture


def test_a_camera_starts_from_its_last_scale_until_it_is_old_or_the_pen_is_empty(client, up):
    farm, start, empty = new_farm(client), ago(minutes=12), encode_jpeg(scenes.floor())
    frames = [(0, picture()), (1, picture()), (10, picture()), (11, empty), (12, picture())]
    for number, (minute, image) in enumerate(frames, 1):
        client.send_frame(f"{farm}/cameras/cam", start + timedelta(minutes=minute), image)
        history = counted(client, f"{farm}/pens/pen", number)
    results = up.results(farm)
    found = results[0]["pixels"]
    assert [options.get("scale") for options in results] == [None, found, None, found, None]
    assert [row.count for row in history] == [8, 8, 8, 0, 8]
