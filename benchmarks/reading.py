"""Measures the CPU time to read wire files: python benchmarks/reading.py [DIRECTORY of dpa articles]

Without a directory it reads the sample wire's articles, which are smaller than dpa's.
"""

import io
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from PIL import Image

from bildtext import samples
from bildtext.ingest.message_builder import build_messages_from_paths
from bildtext.wire.images.rendition import build_working_rendition
from bildtext.wire.reader import read_message, read_paths


def measure_cpu_milliseconds(function: Callable[[], object], round_count: int = 9) -> float:
    """Call `function` repeatedly, and return the median CPU time in milliseconds."""
    durations_ms = []
    for _ in range(round_count):
        start = time.process_time()
        function()
        durations_ms.append(1000 * (time.process_time() - start))
    return statistics.median(durations_ms)


def time_articles(directory: Path) -> None:
    """Print the mean and worst time to parse the article files in `directory`."""
    files = [path.read_bytes() for path in sorted(directory.iterdir()) if path.suffix in (".xml", ".json")]
    files = [data for data in files if any(item.kind == "article" for item in read_message(data, "").items)]
    durations_ms = [measure_cpu_milliseconds(partial(read_message, data, "")) for data in files]
    mean_kilobytes = statistics.mean(map(len, files)) / 1000
    mean_ms, max_ms = statistics.mean(durations_ms), max(durations_ms)
    print(f"article ({len(files)} of {mean_kilobytes:.0f} KB): mean {mean_ms:.2f} ms, worst {max_ms:.2f} ms")


def time_renditions() -> None:
    """Print the time to build a working rendition from two large JPEGs, and from a rendition."""
    photo = Image.open(samples.WIRE_DIRECTORY / "05-photo-espresso.jpg")
    for width in (2048, 5000):
        enlarged = photo.resize((width, width * 2 // 3))
        noise = Image.effect_noise(enlarged.size, 40).convert("RGB")  # decoding time grows with the file size
        buffer = io.BytesIO()
        Image.blend(enlarged, noise, 0.1).save(buffer, "JPEG", quality=92)
        data = buffer.getvalue()
        duration_ms = measure_cpu_milliseconds(partial(build_working_rendition, data))
        print(f"{width} px JPEG ({len(data) / 1e6:.1f} MB): {duration_ms:.1f} ms")
    duration_ms = measure_cpu_milliseconds(partial(build_working_rendition, build_working_rendition(data)))
    print(f"rendition of a rendition: {duration_ms:.2f} ms")


def _count_results(read_directory: Callable[[list[str]], Iterable[object]], path: str) -> int:
    return sum(1 for _ in read_directory([path]))


def time_directories() -> None:
    """Print the time per photo to read, and to build messages from, directories of two sizes.

    Each image is named after its guid and not as its item's href says, which is the slowest case for the resolver.
    """
    item = (samples.WIRE_DIRECTORY / "03-photo-katze.xml").read_bytes()
    image = (samples.WIRE_DIRECTORY / "03-photo-katze.jpg").read_bytes()
    for count in (300, 3_000):
        with tempfile.TemporaryDirectory() as temp_directory:
            for number in range(200_000, 200_000 + count):
                Path(temp_directory, f"{number}.xml").write_bytes(item.replace(b"200002", b"%d" % number))
                Path(temp_directory, f"260312-935-{number}-v1.jpg").write_bytes(image)
            for label, read_directory in (("reading", read_paths), ("packing", build_messages_from_paths)):
                total_ms = measure_cpu_milliseconds(
                    partial(_count_results, read_directory, temp_directory), round_count=1
                )
                print(f"{label} a directory of {count} photos: {total_ms / count:.2f} ms a photo")


if __name__ == "__main__":
    time_articles(Path(sys.argv[1]) if len(sys.argv) > 1 else samples.WIRE_DIRECTORY)
    time_renditions()
    time_directories()
