"""Turns a sensor of text into one on/off signal for each of its states."""

import numpy as np
from msgspec import structs

from interwoven.pipeline.asset import Asset
from interwoven.schemas.block import Block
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


def block_of_numbers(asset: Asset, block: Block, refused: Refused) -> Block:
    """As if its rows had come one by one: a state's signal begins with the row in which it is first seen."""
    header, columns = block.header, {}
    for sensor, codes in zip(header.sensors, block.values.T, strict=True):
        if sensor not in header.states:
            columns[sensor] = codes
        elif asset.wants(sensor):
            texts, given = np.array([text.strip() for text in header.states[sensor]], object), ~np.isnan(codes)
            if not np.isin(codes[given], np.arange(len(texts))).all():
                raise UnreadableError("malformed", f"a value of {sensor!r:.60} is not the number of one of its states")
            rows = np.full(len(codes), None, object)
            rows[given] = texts[codes[given].astype(int)]
            known = set(asset.states.get(sensor, ()))
            for text in dict.fromkeys(rows[given].tolist()):
                if reason := admit(asset, sensor, text):
                    refused.setdefault(reason, []).extend([sensor] * np.count_nonzero(rows == text))
                    given &= rows != text
            for state in asset.states.get(sensor, ()):
                begun = given & (state in known or np.maximum.accumulate(rows == state))
                columns[state_column(sensor, state)] = np.where(begun, rows == state, np.nan)
    values = np.array(list(columns.values()), float).reshape(len(columns), len(block.times)).T
    return Block(structs.replace(header, sensors=tuple(columns), states={}), block.times, values)
