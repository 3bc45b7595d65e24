"""interwoven compile"""


def compile_kernels() -> None:
    """Compile the numerical kernels now, so that no later start has to."""
    import numpy as np
    import pandas as pd

    from interwoven.api.analysis import analyze
    from interwoven.api.mic import mic
    from interwoven.api.monitor import Monitor
    from interwoven.pipeline.conditions.rules import Brevity, distil
    from interwoven.producers.simulator.faults import Fault
    from interwoven.producers.simulator.plant import Plant
    from interwoven.schemas.times import MINUTE

    # More frames than a sample holds, relations of every form, and an incident.
    Monitor().update_blocks(Plant(1, 0, MINUTE, faults=[Fault.parse("pump-1:bias:flow@7.5d")]).advance(11_000))
    mic(range(8), range(8))
    distil({"x": np.arange(60.0)}, np.arange(60) % 30 > 15, np.ones(60), {}, Brevity())
    frame = pd.DataFrame({"x": [1.0, 2.0] * 100}, pd.date_range("2000", periods=200, freq="s", tz="UTC"))
    analyze(dict.fromkeys("abc", frame))
