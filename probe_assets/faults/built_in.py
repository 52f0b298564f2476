"""The everyday faults by name. A new one is one file, and one line here."""

from probe_assets.faults.camera import haze
from probe_assets.faults.everyday import EverydayFault
from probe_assets.faults.surface import sticker

EVERYDAY: dict[str, type[EverydayFault]] = {
    "sticker": sticker.Sticker,
    "haze": haze.Haze,
}
