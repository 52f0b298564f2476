"""TRANSITIONAL: for callers that still hold a gate's summary as a dict."""

from probe_assets.gate import advice
from probe_assets.gate.result import GateResult


def gate_headline(summary):
    return GateResult.model_validate(summary).headline()


def how_to_settle(summary):
    return advice.how_to_settle(GateResult.model_validate(summary))
