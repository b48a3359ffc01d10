"""publish.py VIDEO URL SPEED: play a file to an RTSP server for ten minutes, as a camera would."""

import sys
import time

import av

video, url, speed = sys.argv[1], sys.argv[2], float(sys.argv[3])
with av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
    stream, offset, started = None, 0, time.monotonic()
    while time.monotonic() < started + 600:
        with av.open(video) as source:
            original = source.streams.video[0]
            stream = stream or output.add_stream_from_template(original)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts, packet.dts = (
                        round((t + offset) / speed) for t in (packet.pts, packet.dts)
                    )
                    time.sleep(max(0, started + packet.dts * original.time_base - time.monotonic()))
                    packet.stream = stream
                    output.mux(packet)
                    print("publishing", flush=True)
            offset += original.duration
