"""Building the working rendition, and parsing embedded IPTC IIM and XMP metadata."""

import io
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from bildtext.errors import BadInputError
from bildtext.schema.items import Place
from bildtext.wire.images.rendition import build_working_rendition, open_image
from support.wire_checks import parse_item, parse_single_failure, read_with_round_trip, write_files
from support.wire_files import build_jpeg, embed_iptc

RED, BLUE = (200, 30, 30), (30, 30, 200)


def build_two_colour_image():
    """Return an image whose top left quarter is red and the rest blue."""
    image = Image.new("RGB", (1200, 800), BLUE)
    image.paste(RED, (0, 0, 600, 400))
    return image


def encode_image(image, format_name="JPEG", **options):
    data = io.BytesIO()
    image.save(data, format_name, **options)
    return data.getvalue()


def open_rendition(data):
    image = Image.open(io.BytesIO(build_working_rendition(data)))
    assert (image.format, image.mode) == ("JPEG", "RGB")
    assert not image.getexif() and "icc_profile" not in image.info
    return image


@pytest.mark.parametrize(
    "encode",
    [
        encode_image,
        lambda image: encode_image(image, progressive=True),
        lambda image: encode_image(image.convert("CMYK")),
        lambda image: encode_image(image, icc_profile=b"damaged"),
        lambda image: encode_image(image, exif=b"Exif\0\0damaged"),
        lambda image: encode_image(image, "MPO", save_all=True, append_images=[image.rotate(180)]),
        lambda image: encode_image(image) + b"trailing bytes",
        lambda image: encode_image(image, "PNG"),
        lambda image: encode_image(image.quantize(), "PNG"),
        lambda image: encode_image(image.convert("RGBA"), "PNG"),
    ],
)
def test_every_image_encoding_gives_an_equivalent_rendition(encode):
    image = open_rendition(encode(build_two_colour_image()))
    assert image.size == (512, 341)
    assert image.getpixel((50, 50)) == pytest.approx(RED, abs=6)
    assert image.getpixel((450, 300)) == pytest.approx(BLUE, abs=6)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("size", [(1200, 800), (120, 80)])
def test_exif_rotation(orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode_image(build_two_colour_image().resize(size), exif=exif)
    image = open_rendition(data)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert (image.width > image.height) == (expected.width > expected.height)
    assert list(image.resize((2, 2)).tobytes()) == pytest.approx(list(expected.resize((2, 2)).tobytes()), abs=6)


@pytest.mark.parametrize(
    ("image", "format_name", "grey"),
    [(("L", 100), "JPEG", 100), (("I;16", 25700), "PNG", 100), (("LA", (0, 0)), "PNG", 255), (("1", 1), "PNG", 255)],
)
def test_greyscale_and_transparent_images_become_rgb(image, format_name, grey):
    data = encode_image(Image.new(image[0], (600, 40), image[1]), format_name)
    assert open_rendition(data).getpixel((5, 5)) == pytest.approx((grey,) * 3, abs=2)


def test_colours_are_converted_from_the_embedded_profile():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert open_rendition(encode_image(build_two_colour_image(), icc_profile=swapped)).getpixel(
        (50, 50)
    ) == pytest.approx(BLUE, abs=6)


@given(st.integers(0, 99), st.tuples(st.integers(1, 1100), st.integers(1, 1100)))
def test_building_a_rendition_is_idempotent(seed, size):
    rendition = build_working_rendition(build_jpeg(seed, size))
    assert max(Image.open(io.BytesIO(rendition)).size) == min(512, max(size))
    assert (
        build_working_rendition(rendition) == build_working_rendition(embed_iptc(rendition, {120: "Text"})) == rendition
    )


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"format": "PNG"}])
@pytest.mark.parametrize("size", [(300, 200), (1500, 1000)])
@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.95])
def test_truncated_image_is_rejected(options, size, fraction):
    data = build_jpeg(0, size, **options)
    with pytest.raises(BadInputError, match="truncated"):
        build_working_rendition(data[: int(len(data) * fraction)])


@pytest.mark.parametrize("size", [(300, 200), (1500, 1000)])
def test_preallocated_half_written_jpeg_is_rejected(size):
    data = build_jpeg(0, size)
    with pytest.raises(BadInputError, match="truncated"):
        build_working_rendition(data[: len(data) // 2].ljust(len(data), b"\0"))


def build_jpeg_with_declared_size(side_length):
    data = build_jpeg()
    offset = data.index(b"\xff\xc0") + 5
    return data[:offset] + side_length.to_bytes(2) * 2 + data[offset + 4 :]


@pytest.mark.filterwarnings("error")
def test_pixel_count_above_pillows_default_limit_is_accepted():
    with open_image(build_jpeg_with_declared_size(14_000)) as image:
        assert image.size == (14_000, 14_000)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side_length", [15_000, 60_000])
def test_too_many_pixels_are_rejected_before_decoding(side_length):
    failure = parse_single_failure(build_jpeg_with_declared_size(side_length))
    assert (failure.code, failure.cause) == ("too_large", "the JPEG is too large: the limit is 200 megapixels")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_embedded_iptc(tmp_path, encoding):
    datasets = {120: "Möwen am Kai.\r\r", 105: "Möwen", 90: "Lübeck", 55: "20260312", 110: "dpa", 25: "Tiere;Küste;"}
    (photo,), _ = read_with_round_trip(
        write_files(tmp_path, {"a.jpg": embed_iptc(build_jpeg(0, (900, 600)), datasets, encoding)})
    )
    assert (photo.caption, photo.headline, photo.keywords) == ("Möwen am Kai.", "Möwen", ("Tiere", "Küste"))
    assert (photo.place, photo.taken, photo.credit, photo.language) == (Place("Lübeck"), date(2026, 3, 12), "dpa", None)


XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:p="http://ns.adobe.com/photoshop/1.0/"
 xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" p:City="Kiel">
<d:description><rdf:Alt><rdf:li xml:lang="en">Other</rdf:li><rdf:li xml:lang="x-default">Ria Sand lacht.</rdf:li>
</rdf:Alt></d:description><e:PersonInImage><rdf:Bag><rdf:li>Ria Sand</rdf:li></rdf:Bag></e:PersonInImage>
<e:RegistryId><rdf:Bag><rdf:li rdf:parseType="Resource"><e:RegItemId>urn:newsml:example.org:1:2</e:RegItemId></rdf:li>
</rdf:Bag></e:RegistryId></rdf:Description></rdf:RDF></x:xmpmeta>"""


def test_embedded_xmp_in_jpeg_and_png(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", XMP)
    files = {
        "a.jpg": embed_iptc(build_jpeg(xmp=XMP.encode()), {120: "Ria Sa"}),
        "b.png": build_jpeg(format="PNG", pnginfo=info),
    }
    photos, _ = read_with_round_trip(write_files(tmp_path, files))
    assert [(photo.guid, photo.caption, photo.persons, photo.place.city) for photo in photos] == [
        ("urn:newsml:example.org:1:2", "Ria Sand lacht.", ("Ria Sand",), "Kiel")
    ] * 2


@pytest.mark.parametrize(
    "datasets",
    [
        {30: "20260313", 35: "050000+0100"},
        {40: "Sperrfrist 13.03.2026 05:00 Uhr"},
        {120: "ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR - Text", 55: "20260312"},
    ],
)
def test_embedded_embargo(tmp_path, datasets):
    (photo,), _ = read_with_round_trip(write_files(tmp_path, {"a.jpg": embed_iptc(build_jpeg(), datasets)}))
    assert photo.embargo == datetime.fromisoformat("2026-03-13T05:00+01:00")


def test_guid_of_an_image_without_metadata_is_derived_from_its_pixels():
    assert (
        parse_item(build_jpeg(1)).guid
        == parse_item(build_jpeg(1, comment="saved again")).guid
        != parse_item(build_jpeg(2)).guid
    )


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_small_jpeg_loses_its_trailer_and_the_comments_after_its_first_scan(options):
    jpeg = build_jpeg(**options)
    trailer = b"Jonas Kerbel" + build_jpeg(1)
    assert build_working_rendition(jpeg[:-2] + b"\xff\xfe\x00\x08Kerbel" + jpeg[-2:] + trailer) == jpeg
