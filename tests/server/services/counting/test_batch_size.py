from barncount.server.services.counting.batch_size import BatchSize


def test_batches_grow_by_steps_while_frames_are_quick_and_shrink_at_once():
    size, sizes = BatchSize(threads=2), []
    for seconds_a_frame in [0.001] * 5 + [0.01, 1]:
        size.learn(size.frames, size.frames * seconds_a_frame)
        sizes.append(size.frames)
    assert sizes == [16, 32, 64, 128, 128, 25, 8]
