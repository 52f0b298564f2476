"""The everyday faults by name. A new one is one file, and one line here."""

from probe_assets.faults.camera import (
    colour_cast,
    compression,
    defocus,
    exposure,
    haze,
    low_resolution,
    motion,
    sensor_noise,
)
from probe_assets.faults.everyday import EverydayFault
from probe_assets.faults.surface import dirt, glare, scratch, shadow, smudge, sticker

EVERYDAY: dict[str, type[EverydayFault]] = {
    "glare": glare.Glare,
    "shadow": shadow.Shadow,
    "scratch": scratch.Scratch,
    "sticker": sticker.Sticker,
    "smudge": smudge.Smudge,
    "dirt": dirt.Dirt,
    "defocus": defocus.Defocus,
    "motion": motion.Motion,
    "sensor_noise": sensor_noise.SensorNoise,
    "exposure": exposure.Exposure,
    "haze": haze.Haze,
    "colour_cast": colour_cast.ColourCast,
    "compression": compression.Compression,
    "low_resolution": low_resolution.LowResolution,
}
