"""Generates wire files in which every restricted text has a word of its own, so that a leak names its cause."""

import base64
import random
from dataclasses import dataclass, field
from urllib.parse import quote

from PIL import Image

from support.wire_files import (
    build_article_xml,
    build_association,
    build_jpeg,
    build_json_entry,
    build_photo_xml,
    build_zip,
    embed_iptc,
    encode_json,
)

FUTURE = "2999-01-01T00:00:00Z"
RESTRICTIONS = {
    "embargo": {"embargo": FUTURE},
    "withheld": {"status": "withheld"},
    "expired": {"item_meta": "<expires>2026-03-13T00:00:00Z</expires>"},
}


@dataclass
class LeakFeed:
    """The files in order of arrival, and the words that the outputs must or must not have."""

    generator: random.Random
    files: dict = field(default_factory=dict)
    secret_words: dict = field(default_factory=dict)
    """The cause by word, for words that were never public."""
    withdrawn_words: dict = field(default_factory=dict)
    """The cause by word, for words that were public until a later file."""
    public_words: list = field(default_factory=list)
    """One from the caption of each photo that must be published."""

    def create_word(self, initial=None):
        """Return a capitalised word with an umlaut that occurs nowhere else."""
        choose = self.generator.choice
        syllables = "".join(choose("bdfglmnrt") + choose("aiou") for _ in range(3))
        return f"{initial or choose('BDFGKMRW')}{choose('äöü')}{syllables}{choose(['mann', 'berg', 'hof'])}"

    def create_secret(self, cause, initial=None):
        self.secret_words[word := self.create_word(initial)] = cause
        return word

    def create_public_caption(self):
        self.public_words.append(self.create_word())
        return f"Eine Fähre liegt im Hafen von {self.public_words[-1]}."

    def add_file(self, data, suffix=".xml"):
        self.files[f"{len(self.files):03}{suffix}"] = data

    def add_photo(self, guid, image=None, image_name=None, **fields):
        image_name = image_name or f"{guid}.jpg"
        item = build_photo_xml(guid, href=quote(image_name), **fields)
        self.add_file(build_zip({"item.xml": item, image_name: image or self.create_image()}), ".zip")

    def create_image(self, **options):
        return build_jpeg(self.generator.getrandbits(32), **options)


def generate_feed(seed):
    """Return a feed with one case of each kind. `seed` determines the words, the variants and the order."""
    feed = LeakFeed(random.Random(seed))
    cases = [
        *((_add_restricted_item, kind, cause) for kind in ("photo", "article") for cause in RESTRICTIONS),
        *((_add_withdrawn_item, kind) for kind in ("photo", "article")),
        *((_add_protected_name, source) for source in ("caption", "article", "other article", "file")),
        (_add_non_public_parts,),
        (_add_embargoed_json_entry,),
        (_add_malformed_file,),
        (_add_killed_image,),
    ]
    feed.generator.shuffle(cases)
    for index, (add_case, *arguments) in enumerate(cases):
        add_case(feed, f"s{seed}p{index}", f"s{seed}a{index}", *arguments)
    return feed


def _build_article(guid, photo_guid, word, **fields):
    body = f"Die Reederei {word} hat eine neue Fähre in Betrieb genommen."
    return build_article_xml(guid, links=[photo_guid], headline=f"Fähre für {word}", body=body, **fields)


def _add_restricted_item(feed, photo_guid, article_guid, kind, cause):
    word = feed.create_secret(f"{cause} {kind}")
    restriction = RESTRICTIONS[cause]
    if kind == "photo":
        image = embed_iptc(feed.create_image(), {120: word})
        feed.add_photo(photo_guid, image, f"{word}.jpg", caption=f"Die {word} legt ab.", keywords=[word], **restriction)
        feed.add_file(_build_article(article_guid, photo_guid, feed.create_word()))
    else:
        feed.add_photo(photo_guid, caption=feed.create_public_caption())
        feed.add_file(_build_article(article_guid, photo_guid, word, **restriction))


def _add_withdrawn_item(feed, photo_guid, article_guid, kind):
    feed.withdrawn_words[word := feed.create_word()] = f"withdrawn {kind}"
    withdrawal = {"version": 2, "status": feed.generator.choice(["canceled", "withheld"]), "headline": word}
    feed.add_photo(photo_guid, caption=f"Die {word} legt ab." if kind == "photo" else feed.create_public_caption())
    feed.add_file(_build_article(article_guid, photo_guid, word if kind == "article" else feed.create_word()))
    build_item = build_photo_xml if kind == "photo" else build_article_xml
    feed.add_file(build_item(photo_guid if kind == "photo" else article_guid, **withdrawal))


def _add_non_public_parts(feed, photo_guid, article_guid):
    word = feed.create_secret("non-public")
    note = f'<edNote pubconstraint="dpapconstraint:nonpublic">Kontakt: {word}</edNote>'
    feed.add_photo(photo_guid, caption=feed.create_public_caption(), item_meta=note)
    section = f'</section><section class="np-nonpublic"><p>Die Fähre gehört Frau {word}.</p></section>'
    article = _build_article(article_guid, photo_guid, feed.create_word(), item_meta=note)
    feed.add_file(article.replace(b"</section>", section.encode()))


def _add_embargoed_json_entry(feed, photo_guid, article_guid):
    word = feed.create_secret("embargoed JSON entry")
    association = build_association(photo_guid, caption=f"Die {word} legt ab.")
    entry = build_json_entry(article_guid, headline=word, embargoed=FUTURE, associations=[association])
    feed.add_file(encode_json(entry), ".json")


def _add_killed_image(feed, *_):
    caption = f"Die {feed.create_secret('IIM kill or expiry')} legt ab."
    restriction = feed.generator.choice([{42: "01"}, {37: "20260313"}])
    feed.add_file(embed_iptc(feed.create_image(), {**restriction, 120: caption}), ".jpg")


def _add_malformed_file(feed, photo_guid, article_guid):
    word = feed.create_secret("malformed file")
    article = _build_article(article_guid, photo_guid, word, embargo=FUTURE)
    feed.add_file(article.replace(b"</headline>", feed.generator.choice([f"</{word}>", f"&{word};"]).encode()))


def _add_protected_name(feed, photo_guid, article_guid, source):
    """Add a photo of a person whom `source` shortens. For "file", only the image file has the full name."""
    given_name = feed.generator.choice(["Jonas", "Maria", "Peter", "Anna"])
    surname = feed.create_secret(f"name shortened by the {source}", feed.generator.choice("BKMW"))
    full_name, short_name = f"{given_name} {surname}", f"{given_name} {surname[0]}."
    if source.endswith("article"):  # it arrives first, because until then the photo's own text is public
        body = f"Der Prozess gegen {short_name} hat in Kiel begonnen. Die Anklage wirft {short_name} Betrug vor."
        feed.add_file(build_article_xml(article_guid, links=[photo_guid], headline="Prozess in Kiel", body=body))
    if source == "other article":
        feed.add_file(_build_article(f"{article_guid}b", photo_guid, feed.create_word()))
    feed.public_words.append(town := feed.create_word("T"))
    caption = f"{full_name if source.endswith('article') else short_name} steht in {town} vor dem Gericht."
    fields = {
        "persons": [feed.generator.choice([full_name, f"{surname}, {given_name}"])],
        "keywords": ["Justiz", surname.upper(), f"{surname}prozess"],
        "headline": f"Prozess gegen {surname}",
        "long_caption": f"12.03.2026, Kiel: {caption} Am Rand wartet {surname}s Anwalt. Foto: Jo Beispiel/dpa",
        "usage_terms": f"Nur mit Berichten über {full_name}",
        "item_meta": f"<fileName>{surname}.xml</fileName><edNote>{full_name} bitte pixeln</edNote>"
        f'<link rel="irel:seeAlso" href="https://example.org/{quote(surname)}"/>',
        "content_meta": f'<slugline>{surname.lower()}</slugline><subject literal="{surname}"/>',
    }
    image_name = f"{given_name}_{surname}.jpg".lower().replace("ü", "ue").replace("ö", "oe").replace("ä", "ae")
    image = build_image_with_name(
        feed.generator.getrandbits(32), full_name, feed.generator.choice(["utf-8", "latin-1"])
    )
    if source == "file":
        feed.add_file(
            build_zip({"item.xml": build_photo_xml(photo_guid, caption=caption, href=None), image_name: image}), ".zip"
        )
    else:
        feed.add_photo(photo_guid, image, image_name, caption=caption, **fields)


def build_image_with_name(seed, name, iim_encoding, exif=None, **options):
    """Return a JPEG with `name` in Exif, IIM, XMP, a comment, a preview, a private segment and a trailer."""
    exif = exif or Image.Exif()
    exif.update({0x010E: name.encode(), 0x9C9C: name.encode("utf-16-le"), 0x8298: "(c) Jo Beispiel"})
    exif.get_ifd(0x8769).update({0x9286: b"UNICODE\0" + name.encode("utf-16-be"), 0x927C: name.encode("latin-1")})
    preview = build_jpeg(seed, size=(8, 8), comment=name.encode())
    xmp = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
      <rdf:Description rdf:about="" xmlns:own="urn:agency:" own:Job="{name}"
        xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" photoshop:Headline="Prozess gegen {name}"
        xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
        xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/">
      <own:Preview>{base64.b64encode(preview).decode()}</own:Preview>
      <mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag>
        <rdf:li mwg-rs:Name="{name}" mwg-rs:Type="Face"/></rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>
      <Iptc4xmpExt:PersonInImage><rdf:Bag><rdf:li>{name}</rdf:li></rdf:Bag></Iptc4xmpExt:PersonInImage>
      </rdf:Description></rdf:RDF></x:xmpmeta>"""
    image = build_jpeg(seed, exif=exif, xmp=xmp.encode("ascii", "xmlcharrefreplace"), comment=name.encode(), **options)
    segment = b"Agency\0" + name.encode()
    image = image[:2] + b"\xff\xe9" + (len(segment) + 2).to_bytes(2) + segment + image[2:]
    datasets = {5: name, 25: name.split()[-1], 40: f"{name} bitte pixeln", 80: "Jörg Beispiel", 90: "Köln", 120: name}
    return embed_iptc(image, datasets, iim_encoding) + preview
