"""One utterance saved in every way that users save it.

`VARIANTS[name](samples)` gives the bytes of a file, from mono float samples at 16 kHz whose peak
is about 0.5. Those in `NARROW` lack the top of the spectrum, and those in `LOSSY` add coding
noise; the rest should decode to the same sound. Resampling here is SciPy's, not the product's.
"""

import io
from functools import partial

import av
import numpy as np
import soundfile
from scipy.signal import resample_poly

RATE = 16_000


def resample_with_scipy(samples, rate):
    return resample_poly(samples, rate, RATE, axis=0).astype(np.float32)


def encode_with_libsndfile(samples, *, rate=RATE, kind="WAV", subtype="PCM_16"):
    buffer = io.BytesIO()
    soundfile.write(buffer, resample_with_scipy(samples, rate), rate, subtype, format=kind)
    return buffer.getvalue()


def encode_with_ffmpeg(samples, *, container, codec, rate=RATE, bit_rate=None):
    """`samples` is (samples,) or (samples, 2)."""
    planes = np.ascontiguousarray(np.atleast_2d(resample_with_scipy(samples, rate).T))
    layout, buffer = ("mono", "stereo")[len(planes) - 1], io.BytesIO()
    with av.open(buffer, "w", format=container) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout)
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return buffer.getvalue()


def encode_piped_wav(samples, size):
    """A WAV written to a pipe, whose header could not be given the lengths afterwards."""
    data = bytearray(encode_with_libsndfile(samples))
    start = data.index(b"data")
    data[4:8] = data[start + 4 : start + 8] = size.to_bytes(4, "little")
    return bytes(data)


def apply_mu_law(samples):
    """What is left after 8 kHz mu-law coding, at 16 kHz again."""
    line, _ = soundfile.read(
        io.BytesIO(encode_with_libsndfile(samples, rate=8_000, subtype="ULAW"))
    )
    return resample_poly(line, 2, 1, window=("kaiser", 9.0)).astype(np.float32)


def make_multichannel(samples, *gains):
    return samples[:, None] * np.float32(gains)


encode_wav = encode_with_libsndfile
encode_mp3 = partial(encode_with_libsndfile, rate=44_100, kind="MP3", subtype="MPEG_LAYER_III")
encode_m4a = partial(
    encode_with_ffmpeg, container="ipod", codec="aac", rate=44_100, bit_rate=96_000
)
encode_opus = partial(
    encode_with_ffmpeg, container="webm", codec="libopus", rate=48_000, bit_rate=64_000
)

LOSSLESS = {
    "wav": encode_wav,
    **{
        f"wav-{rate}": partial(encode_wav, rate=rate)
        for rate in (22_050, 32_000, 44_100, 48_000, 96_000)
    },
    "wav-24-bit": partial(encode_wav, subtype="PCM_24"),
    "wav-32-bit": partial(encode_wav, subtype="PCM_32"),
    "wav-float": partial(encode_wav, subtype="FLOAT"),
    "wav-double": partial(encode_wav, subtype="DOUBLE"),
    "wav-float-at-integer-scale": lambda x: encode_wav(x * 32_768, subtype="FLOAT"),
    "wav-extensible": partial(encode_wav, kind="WAVEX"),
    "rf64": partial(encode_wav, kind="RF64"),
    "stereo": lambda x: encode_wav(make_multichannel(x, 1, 1)),
    "stereo-left-silent": lambda x: encode_wav(make_multichannel(x, 0, 1)),
    "stereo-right-silent": lambda x: encode_wav(make_multichannel(x, 1, 0)),
    "stereo-opposed": lambda x: encode_wav(make_multichannel(x, 1, -1)),
    "six-channels": lambda x: encode_wav(make_multichannel(x, 0, 0, 1, 0, 0, 0)),
    "dc-offset": lambda x: encode_wav(x + 0.3),
    "very-quiet": lambda x: encode_wav(x * 1e-3, subtype="PCM_24"),
    "padded": lambda x: encode_wav(np.pad(x, 3 * RATE)),
    "padded-44100": lambda x: encode_wav(np.pad(x, 3 * RATE), rate=44_100),
    "padded-dc-offset": lambda x: encode_wav(np.pad(x + 0.2, RATE)),
    "piped-header": partial(encode_piped_wav, size=0xFFFF_FFFF),
    "piped-header-zero": partial(encode_piped_wav, size=0),
    "piped-header-sox": partial(encode_piped_wav, size=0x7FFF_F000),
    "flac": partial(encode_wav, kind="FLAC"),
    "aiff": partial(encode_wav, kind="AIFF"),
    "sphere": partial(encode_wav, kind="NIST"),
    "caf": partial(encode_wav, kind="CAF"),
    "m4a-alac": partial(encode_with_ffmpeg, container="ipod", codec="alac"),
}
LOSSY = {
    "wav-8-bit": partial(encode_wav, subtype="PCM_U8"),
    "wav-mu-law": partial(encode_wav, subtype="ULAW"),
    "wav-a-law": partial(encode_wav, subtype="ALAW"),
    "very-quiet-16-bit": lambda x: encode_wav(x * 0.01),
    "mp3": encode_mp3,
    "mp3-stereo": lambda x: encode_mp3(make_multichannel(x, 1, 0.5)),
    "mp3-padded": lambda x: encode_mp3(np.pad(x, RATE)),
    "m4a": encode_m4a,
    "webm": encode_opus,
    "ogg-opus": partial(encode_opus, container="ogg"),
    "ogg-vorbis": partial(encode_wav, kind="OGG", subtype="VORBIS"),
}
NARROW = {
    "wav-8000": partial(encode_wav, rate=8_000),
    "wav-11025": partial(encode_wav, rate=11_025),
    "wav-8000-mu-law": partial(encode_wav, rate=8_000, subtype="ULAW"),
    "sphere-8000-mu-law": partial(encode_wav, rate=8_000, kind="NIST", subtype="ULAW"),
    "wav-8000-gsm": partial(encode_wav, rate=8_000, subtype="GSM610"),
    "wav-8000-8-bit": partial(encode_wav, rate=8_000, subtype="PCM_U8"),
    "telephone-in-wav-16000": lambda x: encode_wav(apply_mu_law(x)),
    "telephone-in-wav-44100": lambda x: encode_wav(apply_mu_law(x), rate=44_100),
    "telephone-in-quiet-wav": lambda x: encode_wav(apply_mu_law(x) * 0.05),
    "telephone-in-mp3": lambda x: encode_mp3(apply_mu_law(x)),
    "telephone-in-m4a": lambda x: encode_m4a(apply_mu_law(x)),
    "telephone-in-webm": lambda x: encode_opus(apply_mu_law(x)),
    "telephone-in-vorbis": lambda x: encode_wav(apply_mu_law(x), kind="OGG", subtype="VORBIS"),
}
VARIANTS = LOSSLESS | LOSSY | NARROW
