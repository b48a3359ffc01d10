import numpy as np
from PIL import Image

from tests import scenes


def test_each_video_of_chickens_gets_a_heat_map_that_is_hot_where_they_were(counters, tmp_path):
    birds, bare = scenes.pen("chicken", 4, 5, (320, 384))[0], scenes.floor((320, 384))
    for name, halves in {"left": (birds, bare), "right": (bare, birds)}.items():
        scenes.write_video(tmp_path / f"{name}.mp4", [np.hstack(halves)] * 3, rate=1)
    Image.fromarray(birds).save(tmp_path / "photo.jpg")
    list(counters["chicken"].count_paths(tmp_path, save=tmp_path / "out"))
    maps = sorted(tmp_path.glob("out/*.floor.counted.jpg"))
    assert [path.name.partition(".")[0] for path in maps] == ["left", "right"]
    for path, side in zip(maps, (1, -1), strict=True):
        green = np.asarray(Image.open(path))[100:500, :, 1]  # Bare floor is dark violet.
        assert side * (green[:, :400].mean() - green[:, -400:].mean()) > 30
