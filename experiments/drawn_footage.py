"""Footage that is drawn from random numbers, with known transitions, to train shot detectors."""

import cv2
import numpy as np
from scipy import ndimage

from c3vision.collection.video.classifiers import CUT, GRADUAL, ORDINARY, UNSURE
from c3vision.collection.video.signatures import HEIGHT, WIDTH

SIZE = np.array([2 * WIDTH, 2 * HEIGHT])
TEXTURE = 256


def log_uniform(random, low, high):
    return np.exp(random.uniform(np.log(low), np.log(high)))


def wander(random, n_frames, speed, width=1):
    """Give a smooth random path that moves by about ``speed`` a frame."""
    n_knots = int(n_frames / log_uniform(random, 3, 60)) + 2
    knots = random.normal(size=(n_knots, width)) * random.uniform(0, 1.6, (n_knots, 1))
    return np.cumsum(cv2.resize(knots, (width, n_frames)) * speed, axis=0)


def draw_palette(random):
    level, spread = log_uniform(random, 30, 160), random.uniform(0.2, 0.8)
    luma = (level * np.exp(random.normal(0, spread, (8, 1)))).clip(0, 255)
    colours = random.normal(0, 0.06, 2) + random.normal(
        0, log_uniform(random, 0.01, 0.1), (8, 2)
    )
    return np.hstack(
        [luma, 128 + colours * np.minimum(luma, 120) * (random.random() > 0.07)]
    )


def draw_texture(random, palette):
    """Pile up leaves of all sizes, which gives the statistics of a photograph."""
    texture = np.empty((TEXTURE, TEXTURE, 3), np.float32)
    texture[:] = palette[0]
    radii = np.sort(
        80 * random.random(int(log_uniform(random, 150, 2500))) ** 18 + 1.5
    )[::-1]
    colours = palette[random.integers(len(palette), size=len(radii))]
    colours[:, 0] *= np.exp(random.normal(0, 0.15, len(radii)))
    axes = radii[:, None] * np.exp(random.normal(0.4, 0.7, (len(radii), 2)))
    centres = random.integers(0, TEXTURE, axes.shape)
    angles = random.uniform(0, 180, len(radii)) * (
        random.random(len(radii)) < random.random()
    )
    leaves = (array.tolist() for array in (centres, axes.astype(int), angles, colours))
    for centre, pair, angle, colour in zip(*leaves, strict=True):
        cv2.ellipse(texture, centre, pair, angle, 0, 360, colour, -1)
    grain = log_uniform(random, 0.03, 0.25)
    for side, strength in (5, 0.2), (16, grain), (48, grain), (128, grain):
        texture[..., 0] *= cv2.resize(
            random.normal(1, strength, (side, side)), (TEXTURE, TEXTURE)
        )
    return cv2.GaussianBlur(texture, (0, 0), 0.4 + random.exponential(0.6))


def film(random, texture, n_frames, pace):
    """Move a camera over a texture."""
    places = random.uniform(60, 190, 2) + wander(random, n_frames, pace, 2)
    places += random.normal(0, pace * random.choice([0, 0, 0.3]), places.shape)
    zooms = random.uniform(0.8, 2.2) * np.exp(
        wander(random, n_frames, pace * 0.004).clip(-1, 0.6)
    )
    turns = wander(random, n_frames, pace * 0.15 * (random.random() < 0.3))
    frames = np.empty((n_frames, *SIZE[::-1], 3), np.float32)
    for frame, place, zoom, turn in zip(
        frames, places, zooms[:, 0], turns[:, 0], strict=True
    ):
        matrix = cv2.getRotationMatrix2D((SIZE / 2).tolist(), turn, zoom)
        matrix[:, 2] += place - SIZE / 2
        cv2.warpAffine(
            texture,
            matrix,
            SIZE.tolist(),
            frame,
            cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
            cv2.BORDER_REFLECT,
        )
    return frames


def add_actor(random, frames, palette, pace):
    """Put a moving thing in front: a person, a passing car, or smoke."""
    n_frames = len(frames)
    look = film(random, draw_texture(random, palette), n_frames, pace * random.random())
    radii = SIZE * log_uniform(random, 0.06, 0.45) * np.exp(random.normal(0, 0.3, 2))
    path = SIZE * random.uniform(0.1, 0.9, 2) + wander(random, n_frames, pace, 2) * [
        1,
        0.4,
    ]
    growth = np.exp(wander(random, n_frames, pace * 0.01).clip(-1, 1))
    if random.random() < 0.25:
        moment = random.integers(n_frames)
        speed = random.choice([-1, 1]) * log_uniform(random, 2, 25)
        path[:, 0] += (np.arange(n_frames) - moment) * speed
    x, y = (
        ((np.arange(SIZE[at]) - path[:, at, None]) / (radii[at] * growth)).astype("f4")
        ** 2
        for at in (0, 1)
    )
    cover = (
        (1 - x[:, None] - y[:, :, None]) * np.float32(log_uniform(random, 1, 12))
    ).clip(0, 1)
    frames += cover[..., None] * (look - frames)


def add_light(random, frames):
    """Flashes, flicker, lamps and exposure, none of which makes a new shot."""
    n_frames = len(frames)
    gain = np.exp(
        wander(random, n_frames, log_uniform(random, 3e-4, 0.015))[:, 0].clip(-0.7, 0.6)
    )
    if random.random() < 0.1:
        gain *= np.exp(random.normal(0, 0.08, n_frames))
    if random.random() < 0.08:
        gain[random.integers(n_frames) :] *= np.exp(random.normal(0, 0.4))
    frames[..., 0] *= gain[:, None, None]
    for _ in range(random.choice([0, 0, 0, 0, 1, 2, 5])):
        start, length = random.integers(n_frames), random.choice([1, 1, 2, 3, 5, 12])
        glow = cv2.resize(
            random.random((2, 3)) ** random.choice([0.1, 1, 4]), SIZE.tolist()
        )
        decay = np.linspace(1, random.choice([1, 0.1]) if length < 5 else 0.05, length)
        part = frames[start : start + length]
        light = decay[: len(part), None, None] * glow * log_uniform(random, 20, 250)
        part[..., 0] += light * (0.3 + part[..., 0] / 100)
        part[..., 1:] += light[..., None] * random.normal(0, 0.1, 2)


def add_change(random, frames):
    """Slow changes that look like a dissolve and are none: focus, smoke and moving shadows."""
    n_frames, kind = len(frames), random.choice(["focus", "smoke", "shadows"])
    since = np.arange(n_frames) - random.integers(n_frames)
    ramp = (random.choice([-1, 1]) * since / log_uniform(random, 4, 50)).clip(0, 1)
    field = cv2.resize(
        random.random((3, 5)), SIZE.tolist(), interpolation=cv2.INTER_CUBIC
    )[..., None]
    if kind == "focus":
        blur = random.uniform(1, 4)
        other = np.array([cv2.GaussianBlur(frame, (0, 0), blur) for frame in frames])
    elif kind == "smoke":
        smoke = film(
            random,
            cv2.blur(draw_texture(random, draw_palette(random)), (9, 9)),
            n_frames,
            0.5,
        )
        other = frames + (field * 2 - 0.7).clip(0, 0.8).astype("f4") * (smoke - frames)
    else:
        other = frames * np.where(
            [True, False, False], np.exp(1.5 * field - 0.75), 1
        ).astype("f4")
    frames += ramp[:, None, None, None].astype("f4") * (other - frames)


def add_words(random, frames, opacity):
    mask = np.zeros(SIZE[::-1] * 4, np.uint8)
    text = "".join(random.choice(list("ABEGHIKLMNORSTW "), random.integers(5, 14)))
    corner = (SIZE * 4 * random.uniform([0.05, 0.25], [0.35, 0.9])).astype(int).tolist()
    cv2.putText(mask, text, corner, 0, random.uniform(0.4, 1.6), 255, 3)
    mask = cv2.resize(mask, SIZE.tolist(), interpolation=cv2.INTER_AREA) / np.float32(
        255
    )
    frames[..., 0] += opacity[:, None, None] * mask * (235 - frames[..., 0])


def draw_shot(random, n_frames, palette, texture, after_title):
    if random.random() < 0.03 + 0.4 * after_title:  # A title card.
        frames = np.zeros((n_frames, *SIZE[::-1], 3), np.float32) + np.float32(
            [4, 128, 128]
        )
        for _ in range(random.integers(1, 5)):
            add_words(random, frames, np.ones(n_frames))
        return frames
    pace = log_uniform(random, 0.05, 4)
    frames = film(random, texture, n_frames, pace * (random.random() < 0.75))
    for _ in range(random.integers(4)):
        colours = palette if random.random() < 0.6 else draw_palette(random)
        add_actor(random, frames, colours, pace * log_uniform(random, 0.3, 3))
    if random.random() < 0.12:
        since = np.arange(n_frames) - random.integers(n_frames)
        add_words(
            random,
            frames,
            (random.choice([-1, 1]) * since / random.integers(1, 25)).clip(0, 1),
        )
    if random.random() < 0.3:
        add_change(random, frames)
    add_light(random, frames)
    if random.random() < 0.5:  # Motion blur.
        frames[1:] += random.uniform(0, 0.3) * (pace > 1) * (frames[:-1] - frames[1:])
    return frames.clip(0, 255)


def join(random, before, labels, after):
    """Append a shot, by a cut, a dissolve, a wipe or a fade."""
    kind = random.choice(
        ["cut", "dissolve", "wipe", "fade"], p=[0.56, 0.32, 0.04, 0.08]
    )
    length = min(
        int(log_uniform(random, 2, 80)),
        len(after) - 6,
        np.argmax(np.append(labels[::-1], 1) != ORDINARY) - 6,
    )
    new = np.full(len(after), ORDINARY)
    if kind == "cut" or length < 2:
        new[0] = CUT
        return np.concatenate([before, after]), np.concatenate([labels, new])
    shares = (np.arange(length) + 1) / (length + 1)
    if random.random() < 0.3:
        shares = (1 - np.cos(np.pi * shares)) / 2
    new[:length] = np.where(abs(shares - 0.5) < 0.3, GRADUAL, UNSURE)
    if length <= 3:  # As good as a cut.
        new[: length + 1] = UNSURE
        new[(length + 1) // 2] = CUT
    old, mix = before[-length:], shares[:, None, None, None].astype("f4")
    if kind == "wipe":
        ramp = np.tensordot(random.normal(size=2), np.indices(SIZE[::-1]), 1)[..., None]
        mix = ((mix - (ramp - ramp.min()) / np.ptp(ramp)) * 20 + 0.5).clip(0, 1)
    blank = np.float32([random.choice([0, 0, 255]), 128, 128])
    if kind == "fade":
        after[:length] = (
            blank
            + (1 - 2 * mix).clip(0) * (old - blank)
            + (2 * mix - 1).clip(0) * (after[:length] - blank)
        )
    else:
        after[:length] = old + mix * (after[:length] - old)
    return np.concatenate([before[:-length], after]), np.concatenate(
        [labels[:-length], new]
    )


def draw_clip(seed, n_shots=8):
    """Give the miniatures of a clip, and each frame's label."""
    random = np.random.default_rng(seed)
    frames = labels = palette = texture = None
    for _ in range(n_shots):
        # Most cuts stay in one place, with its colours and sometimes its things.
        if palette is None or random.random() < 0.3:
            palette, texture = draw_palette(random), None
        if texture is None or random.random() < 0.7:
            texture = draw_texture(random, palette)
        after_title = frames is not None and np.median(frames[-1, ..., 0]) == 4
        turned = np.rot90(texture, random.integers(4)).copy()
        shot = draw_shot(
            random, int(log_uniform(random, 9, 170)), palette, turned, after_title
        )
        if frames is None:
            frames, labels = shot, np.full(len(shot), ORDINARY)
        else:
            frames, labels = join(random, frames, labels, shot)
    if random.random() < 0.35:  # Frames repeated for a higher rate.
        sources = np.arange(0, len(frames), random.choice([0.8, 0.8, 0.5, 0.4])).astype(
            int
        )
        repeated = np.diff(sources, prepend=-1) == 0
        frames = frames[sources]
        labels = np.where(
            repeated & (labels[sources] == CUT), ORDINARY, labels[sources]
        )
    bars = random.choice([0, 0, 0, 3, 6])
    frames[:, :bars] = frames[:, SIZE[1] - bars :] = 0, 128, 128
    if random.random() < 0.15:
        frames[:, :, :12] = frames[:, :, -12:] = 0, 128, 128
    if random.random() < 0.2:  # A channel's logo or ticker.
        add_words(random, frames[:, :, :], np.full(len(frames), 0.6))
    small = np.array(
        [cv2.resize(f, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for f in frames]
    )
    small[..., 0] = 16 + small[..., 0] * 219 / 255
    small += random.normal(0, log_uniform(random, 0.03, 1), small.shape).astype("f4")
    return small.round().clip(0, 255).astype(np.uint8).transpose(0, 3, 1, 2), labels


def hurry(frames, labels, step):
    """Drop frames, for faster motion and shorter transitions."""
    kept = np.arange(step, len(frames), step)
    hurried = labels[kept]
    hurried[np.diff(np.cumsum(labels == CUT)[::step]) > 0] = CUT
    # A transition that has become very short is neither kind.
    within = (labels == GRADUAL) | (labels == UNSURE)
    runs, _ = ndimage.label(within)
    brief = within & (np.bincount(runs)[runs] <= 3 * step)
    hurried[ndimage.maximum_filter1d(brief, 2 * step + 1)[kept]] = UNSURE
    return frames[kept], hurried


def recut(random, frames, labels, n_pieces=25):
    """Splice short pieces of a clip's shots, at various speeds, as in an action scene."""
    shots = [
        span for (span,) in ndimage.find_objects(ndimage.label(labels == ORDINARY)[0])
    ]
    shots = [
        np.arange(span.start, span.stop)
        for span in shots
        if span.stop - span.start > 12
    ]
    pieces, latest = [], None
    for number in random.integers(len(shots), size=n_pieces):
        if number != latest:
            piece = shots[number][:: random.choice([1, 2, 3, -1, -2, -4])]
            piece = piece[random.integers(len(piece) - 3) :][: random.integers(4, 30)]
            if random.random() < 0.25:
                piece = piece[np.arange(random.random(), len(piece), 0.8).astype(int)]
            pieces.append(piece)
        latest = number
    spliced = np.concatenate(
        [[CUT] + [ORDINARY] * (len(piece) - 1) for piece in pieces]
    )
    spliced[0] = ORDINARY
    return frames[np.concatenate(pieces)], spliced


def variations(seed, frames, labels):
    """Yield a clip, and versions of it that cost no drawing."""
    random = np.random.default_rng([seed, 1])
    yield frames, labels
    yield hurry(frames, labels, random.integers(2, 4))
    yield recut(random, frames, labels)
