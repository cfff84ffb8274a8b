"""Track frames through a running service: python examples/follow_vehicle.py 127.0.0.1:8760 FRAME..."""

import json
import sys
from pathlib import Path

from websockets.sync.client import connect

with connect(f"ws://{sys.argv[1]}/api/track", proxy=None) as stream:
    for frame in sys.argv[2:]:
        stream.send(Path(frame).read_bytes())
        print(json.dumps(json.loads(stream.recv()).get("agvPosition")))
