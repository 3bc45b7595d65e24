"""interwoven compile"""


def compile_kernels() -> None:
    """Compile the numerical kernels now, so that no later start has to."""
    from interwoven.api.mic import mic
    from interwoven.api.monitor import Monitor
    from interwoven.producers.simulator.plant import Plant
    from interwoven.schemas.times import MINUTE

    # More frames than a sample holds, and relations of every form.
    Monitor().update_blocks(Plant(1, 0, MINUTE).advance(11_000))
    mic(range(8), range(8))
