"""Drawn videos with known shots."""

from fractions import Fraction

import av
import cv2
import numpy as np

WIDTH, HEIGHT = 192, 108


def draw_shot(seed, n_frames):
    """Pan over a patchwork."""
    random = np.random.default_rng(seed)
    size, tint = (WIDTH + n_frames, HEIGHT), random.uniform(0.4, 1.1, 3)
    layers = [cv2.resize(random.uniform(0, 1, (n, 2 * n, 3)), size) for n in (3, 8, 24)]
    ground = (np.mean(layers, axis=0) * 2 - 0.5).clip(0, 1) * 230 * tint
    return np.array([ground[:, at // 2 : at // 2 + WIDTH] for at in range(n_frames)])


def draw_shots(*lengths):
    return np.concatenate([draw_shot(seed, n) for seed, n in enumerate(lengths)])


def write_video(path, frames, times=None, codec="libx264", tones=None, **settings):
    """Write frames at 25 a second, or at ``times``; ``tones`` gives the pitch during each."""
    path.parent.mkdir(exist_ok=True, parents=True)
    times = np.arange(len(frames)) / 25 if times is None else times
    with av.open(path, "w") as container:
        stream = container.add_stream(
            codec, 25, width=WIDTH, height=HEIGHT, bit_rate=600_000, **settings
        )
        if codec == "libx264":
            stream.codec_context.time_base = Fraction(1, 1000)
        audio = (
            container.add_stream("aac", 16_000, layout="mono")
            if tones is not None
            else None
        )
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8))
            frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            wave = np.sin(np.cumsum(np.repeat(tones, 640)) * 2 * np.pi / 16_000) / 3
            sound = av.AudioFrame.from_ndarray(wave[None].astype("f4"), "fltp", "mono")
            sound.rate, sound.pts = 16_000, 0
            container.mux(audio.encode(sound) + audio.encode())
    return path


TOPICS = {
    "sea": "ship harbour sailor anchor storm waves captain cargo",
    "vote": "election senator ballot campaign voters debate parliament minister",
    "game": "football goal striker referee stadium league keeper penalty",
}


def write_news(folder):
    """Write 24 shots of a second: eight on each topic, with "zeppelin" said in the 13th."""
    random, cues = np.random.default_rng(0), []
    for at in range(24):
        words = random.choice(list(TOPICS.values())[at // 8].split(), 4).tolist()
        text = " ".join(["The", *words] + ["<i>zeppelins</i> &amp; co"] * (at == 12))
        cues.append(f"{at + 1}\n00:00:{at:02},100 --> 00:00:{at:02},900\n{text}\n")
    tones = np.repeat([300, 2000] * 12, 25)
    path = write_video(folder / "evening news.mp4", draw_shots(*[25] * 24), tones=tones)
    path.with_suffix(".en.srt").write_text("\n".join(cues))
    return path
