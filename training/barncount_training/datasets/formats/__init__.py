"""Label formats. Each reader gives the labels of its kind in a dataset, if there are any."""

from collections.abc import Callable

from barncount_training.datasets.files import Files
from barncount_training.datasets.formats import coco, cvat, dense_chicken, labelme, voc, yolo
from barncount_training.datasets.sheet import Labels

READERS: dict[str, Callable[[Files], Labels]] = {
    "coco": coco.read,
    "yolo": yolo.read,
    "voc": voc.read,
    "cvat": cvat.read,
    "labelme": labelme.read,
    "dense-chicken": dense_chicken.read,
}
