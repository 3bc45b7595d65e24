"""Turns a sensor of text into one on/off signal for each of its states."""

import numpy as np
from msgspec import structs

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.compiled import Floats
from interwoven.schemas.block import LOST, Block
from interwoven.schemas.limits import MAX_STATES
from interwoven.schemas.reading import is_state, state_column
from interwoven.schemas.rejection import Reason, UnreadableError

Refused = dict[Reason, list[str]]  # The sensor of each value that was refused.


def admit(asset: Asset, sensor: str, text: str) -> Reason | None:
    """Make the text one of the sensor's states, or say why it cannot be."""
    if text in asset.states.get(sensor, ()):
        return None
    if sensor in asset.columns or not is_state(text):
        return "wrong_type"
    if len(asset.states.get(sensor, ())) >= MAX_STATES:
        return "too_many_states"
    if asset.register([state_column(sensor, text)]):
        return "too_many_sensors"
    asset.states.setdefault(sensor, []).append(text)
    asset.mark()
    return None


def numbers_of(asset: Asset, values: dict[str, float | bool | str | None], refused: Refused) -> dict[str, float]:
    numbers: dict[str, float] = {}
    for sensor, value in values.items():
        if isinstance(value, str):
            if not asset.wants(sensor):
                continue
            if reason := admit(asset, sensor, value.strip()):
                refused.setdefault(reason, []).append(sensor)
            else:
                numbers |= {
                    state_column(sensor, state): float(state == value.strip()) for state in asset.states[sensor]
                }
        elif value is not None:
            numbers[sensor] = value
    return numbers


def check_codes(block: Block) -> None:
    for sensor, codes in zip(block.header.sensors, block.values.T, strict=True):
        states = block.header.states.get(sensor)
        if states is not None and not np.isin(codes[codes == codes], [*range(len(states)), LOST]).all():
            raise UnreadableError("malformed", f"a value of {sensor!r:.60} is not the number of one of its states")


def block_of_numbers(asset: Asset, block: Block, refused: Refused) -> Block:
    """As if its rows had come one by one: a state's signal begins with the row in which it is first seen.

    A new sensor with no value yet is left out, as it may still prove to be one of text.
    """
    header, columns = block.header, dict[str, Floats]()
    if not header.states and all(map(asset.columns.__contains__, header.sensors)):
        return block
    check_codes(block)
    has_value = ((block.values == block.values) & (block.values != LOST)).any(axis=0).tolist()
    for sensor, codes, is_given in zip(header.sensors, block.values.T, has_value, strict=True):
        if sensor in header.states or (sensor in asset.states and not is_given):
            columns |= _signals(asset, sensor, codes, header.states.get(sensor, ()), refused)
        elif is_given or sensor in asset.columns:
            columns[sensor] = codes
    values = np.array(list(columns.values()), float).reshape(len(columns), len(block.times)).T
    return Block(structs.replace(header, sensors=tuple(columns), states={}), block.times, values)


def _signals(asset: Asset, sensor: str, codes: Floats, states: tuple[str, ...], refused: Refused) -> dict[str, Floats]:
    if not asset.wants(sensor):
        return {}
    texts, given = np.array([text.strip() for text in states], object), codes >= 0
    rows, known = np.full(len(codes), None, object), set(asset.states.get(sensor, ()))
    rows[given] = texts[codes[given].astype(int)]
    for text in dict.fromkeys(rows[given].tolist()):
        if reason := admit(asset, sensor, text):
            refused.setdefault(reason, []).extend([sensor] * np.count_nonzero(rows == text))
            given &= rows != text
    absent = np.where(codes == LOST, LOST, np.nan)
    return {
        state_column(sensor, state): np.where(
            given & (state in known or np.maximum.accumulate(rows == state)), rows == state, absent
        )
        for state in asset.states.get(sensor, ())
    }
