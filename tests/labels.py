"""One small dataset, written in each label format."""

import json

import numpy as np
from PIL import Image

SIZE = (200, 100)
BOXES = {
    "train": {"a": [[10, 20, 50, 60], [100, 10, 160, 40]], "b": []},
    "val": {"a": [[20.5, 30, 80, 90]]},
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def picture(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    coarse = np.random.default_rng(seed).integers(0, 255, (10, 20, 3), np.uint8)
    Image.fromarray(coarse).resize(SIZE).save(path)


def each(boxes):
    frames = ((split, *frame) for split, frames in boxes.items() for frame in frames.items())
    return enumerate(frames)


def coco(root, boxes=BOXES):
    for split, frames in boxes.items():
        content = {
            "categories": [{"id": 0, "name": "feeder"}, {"id": 5, "name": "pig"}],
            "images": [{"id": name, "file_name": f"{name}.jpg"} for name in frames],
            "annotations": [
                {"image_id": name, "category_id": 5, "bbox": [x1, y1, x2 - x1, y2 - y1]}
                for name in frames
                for x1, y1, x2, y2 in frames[name]
            ],
        }
        write(root / f"annotations/instances_{split}2017.json", json.dumps(content, indent=1))
    for seed, (split, name, _) in each(boxes):
        picture(root / f"{split}2017/{name}.jpg", seed)


def yolo(root, boxes=BOXES):
    write(root / "data.yaml", "train: ../one/images\nval: ../two/images\nnames: [feeder, pig]\n")
    for seed, (split, name, rows) in each(boxes):
        folder = root / {"train": "one", "val": "two"}[split]
        picture(folder / f"images/{name}.jpg", seed)
        lines = [
            f"1 {(x1 + x2) / 400} {(y1 + y2) / 200} {(x2 - x1) / 200} {(y2 - y1) / 100}\n"
            for x1, y1, x2, y2 in rows
        ]
        if rows or name == "a":
            write(folder / f"labels/{name}.txt", "".join(lines))


def voc(root, boxes=BOXES):
    for seed, (split, name, rows) in each(boxes):
        picture(root / f"JPEGImages/{name}{len(split)}.jpg", seed)
        objects = "".join(
            f"<object><name>pig</name>\n<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
            for x1, y1, x2, y2 in rows
        )
        write(
            root / f"Annotations/{name}{len(split)}.xml",
            f'<?xml version="1.0"?>\n<annotation><filename>x.png</filename>{objects}</annotation>',
        )
    for split, frames in boxes.items():
        names = "".join(f"{name}{len(split)}\n" for name in frames)
        write(root / f"ImageSets/Main/{split}.txt", names)


def labelme(root, boxes=BOXES):
    for seed, (split, name, rows) in each(boxes):
        picture(root / split / f"{name}.jpg", seed)
        shapes = [shape("rectangle", [[x2, y1], [x1, y2]]) for x1, y1, x2, y2 in rows]
        content = {"shapes": shapes, "imagePath": f"..\\pens\\{name}.jpg"}
        write(root / split / f"{name}.json", json.dumps(content, indent=1))


def cvat(root, boxes=BOXES):
    images = ""
    for seed, (split, name, rows) in each(boxes):
        picture(root / f"images/{split}/{name}.jpg", seed)
        shapes = "".join(
            f'<box label="pig" xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}"/>\n'
            for x1, y1, x2, y2 in rows
        )
        images += f'<image name="{name}.jpg" subset="{split}" width="200" height="100">\n'
        images += f"{shapes}</image>\n"
    write(root / "annotations.xml", f"<annotations><version>1.1</version>\n{images}</annotations>")


def shape(kind, points, label="pig", **more):
    return {"label": label, "shape_type": kind, "points": points, **more}


WRITERS = {"coco": coco, "yolo": yolo, "voc": voc, "cvat": cvat, "labelme": labelme}
