"""Writes pictures of every kind into the current folder, each with what Pillow makes of it.

NAME.want is a PNG of the picture upright on white, and NAME.square one of DINOv2's input.
"""

import numpy as np
from PIL import Image, ImageOps


def scene(width, height):
    y, x = np.mgrid[:height, :width]
    channels = [255 * x / width, 255 * y / height, 255 * (x + y) / (width + height)]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))


def save(name, image, **options):
    image.save(name, **options)
    read = ImageOps.exif_transpose(Image.open(name))
    if read.mode == "I;16":
        read = Image.fromarray((np.asarray(read) >> 8).astype(np.uint8))
    white = Image.new("RGBA", read.size, "white")
    want = Image.alpha_composite(white, read.convert("RGBA")).convert("RGB")
    want.save(name + ".want", "PNG", compress_level=0)
    return want


plain = scene(120, 80)
clear = plain.copy()
clear.putalpha(plain.getchannel("G"))
corner = Image.new("RGBA", plain.size)
corner.paste(plain.crop((0, 0, 60, 40)), (20, 10))
later = {"save_all": True, "append_images": [ImageOps.flip(clear)]}

for orientation in range(1, 9):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for kind in ("jpg", "png", "webp"):
        save(f"turned{orientation}.{kind}", plain, exif=exif, quality=95)
save("progressive.jpg", plain, progressive=True, quality=95)
speckled = Image.fromarray(
    np.random.default_rng(0).integers(64, 192, (33, 47, 3), np.uint8)
)
for subsampling in range(3):
    save(f"speckled{subsampling}.jpg", speckled, subsampling=subsampling, quality=95)
save("speckled.webp", speckled, quality=95)
for mode in ("CMYK", "L"):
    save(f"{mode}.jpg", plain.convert(mode), quality=95)
for mode in ("1", "L", "LA", "P", "RGBA"):
    save(f"{mode}.png", clear.convert(mode))
save(
    "deep.png", Image.fromarray(np.asarray(plain.convert("L")).astype(np.uint16) * 257)
)
save("clear.gif", corner)
save("clear.webp", clear, quality=95)
save("lossless.webp", clear, lossless=True)
for kind in ("gif", "png", "webp"):
    save(f"animated.{kind}", plain.convert("RGBA"), quality=95, **later)
save("corner.webp", corner, quality=95, **later)
save("cornerlossless.webp", corner, lossless=True, **later)

random = np.random.default_rng(1)
for width, height in [(384, 256), (301, 777), (1203, 901), (31, 17), (1, 1), (3, 200)]:
    # Some versions of Pillow scale a tall picture's height first, and so clip other values.
    kind, levels = ("tall", (48, 208)) if height > 2 * width else ("noise", (0, 256))
    noise = Image.fromarray(random.integers(*levels, (height, width, 3), np.uint8))
    exif[0x0112] = 1 + width % 7
    name = f"{kind}{width}x{height}.png"
    want = save(name, noise, exif=exif, compress_level=0)
    w, h = (int(256 * n / min(want.size)) for n in want.size)
    left, top = (w - 224) // 2, (h - 224) // 2
    square = want.resize((w, h), Image.Resampling.BICUBIC).crop(
        (left, top, left + 224, top + 224)
    )
    square.save(name + ".square", "PNG", compress_level=0)
