"""Parsing NewsML-G2 articles, photos and packages."""

import unicodedata
from datetime import UTC, date, datetime

import pytest
from pydantic import TypeAdapter

from bildtext.schema.items import UNTIL_FURTHER_NOTICE, Item, Place, Status, Topic
from bildtext.wire.inspection import inspect_item
from bildtext.wire.reader import read_message
from support.wire_checks import parse_item, parse_items, parse_single_failure
from support.wire_files import build_article_xml, build_package_xml, build_photo_xml, build_photo_zip, merge_messages

NOW = datetime(2026, 3, 12, 12, tzinfo=UTC)


def build_news_item(content, kind="text", attributes='guid="urn:x:1"', meta=""):
    item_class = f'<itemClass qcode="ninat:{kind}"/>' if kind else ""
    return (
        f'<newsItem xmlns="http://iptc.org/std/nar/2006-10-01/" {attributes}>'
        f"<itemMeta>{item_class}{meta}</itemMeta>{content}</newsItem>"
    ).encode()


def parse_xhtml_article(body):
    html = f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>'
    return parse_item(build_news_item(f"<contentSet><inlineXML>{html}</inlineXML></contentSet>"))


def test_article_has_all_its_fields():
    article = parse_item(
        build_article_xml(
            "urn:x:a",
            version=3,
            headline="Fähre & Kai",
            body="Erster Satz.\n\nZweiter Satz.",
            dateline="Kiel (dpa)",
            teaser="Ein Anreißer.",
            links=["urn:x:p"],
            keywords=["Hafen"],
            topics=["medtop:04000000"],
            desk="wi",
            picture_titles=["Neue Fähre (2 Bilder)", "Kai"],
        )
    )
    assert (article.guid, article.version, article.language, article.desk) == ("urn:x:a", 3, "de", "wi")
    assert (article.headline, article.teaser, article.dateline) == ("Fähre & Kai", "Ein Anreißer.", "Kiel (dpa)")
    assert article.body == "Erster Satz.\n\nZweiter Satz."
    assert (article.links, article.picture_titles) == (("urn:x:p",), ("Neue Fähre", "Kai"))
    assert (article.keywords, article.topics) == (("Hafen",), (Topic("medtop:04000000"),))
    assert article.version_created == datetime(2026, 3, 12, 9, tzinfo=UTC)


def test_photo_has_all_its_fields():
    photo = parse_item(
        build_photo_zip(
            "urn:x:p",
            caption="Kurz.",
            long_caption="ARCHIV - Lang.",
            persons=["Mara Lindqvist"],
            area="Schleswig-Holstein",
            country="Deutschland",
            usage_terms="Nur redaktionell",
        )
    )
    assert (photo.caption, photo.long_caption, photo.persons) == ("Kurz.", "ARCHIV - Lang.", ("Mara Lindqvist",))
    assert photo.place == Place("Kiel", "Schleswig-Holstein", "Deutschland")
    assert (photo.credit, photo.restrictions) == ("Jo Beispiel/dpa", ("Nur redaktionell",))
    assert photo.rendition and photo.picture_hash and photo.inside is None


@pytest.mark.parametrize(
    "taken",
    ["2026-03-12", "12.03.2026", "2026/03/12", "2026-03-12+01:00", "2026-03-12T23:30:00-08:00", " 2026-03-12T00:10Z "],
)
def test_date_taken_is_the_local_date(taken):
    assert parse_item(build_photo_xml("p", taken=taken)).taken == date(2026, 3, 12)


class TestKnownFailuresOfOtherImporters:
    def test_subject_or_same_as_without_a_name(self):
        subjects = '<subject type="cpnat:person"/><subject qcode="a:1"><sameAs qcode="medtop:20000051"/></subject>'
        article = parse_item(build_article_xml("a", content_meta=subjects))
        assert (article.persons, article.topics) == ((), (Topic("medtop:20000051"),))

    def test_no_first_created_no_priority_and_an_empty_urgency(self):
        assert (
            parse_item(build_news_item("<contentMeta><urgency/><headline>Kopf</headline></contentMeta>")).headline
            == "Kopf"
        )

    def test_times_without_a_zone_are_german(self):
        article = parse_item(build_article_xml("a", created="2026-07-01T12:00:00", embargo="2026-12-01T12:00:00"))
        assert article.version_created == datetime(2026, 7, 1, 10, tzinfo=UTC)
        assert article.embargo == datetime(2026, 12, 1, 11, tzinfo=UTC)

    def test_nitf_body(self):
        nitf = (
            '<nitf xmlns="http://iptc.org/std/NITF/2006-10-18/"><body><body.head><hedline><hl1>Head</hl1></hedline>'
            "<byline>By Jo</byline></body.head><body.content><block><p>One <org>Acme</org> day.</p><p>Two.</p></block>"
            "<media><media-caption>Not this</media-caption></media></body.content></body></nitf>"
        )
        article = parse_item(build_news_item(f"<contentSet><inlineXML>{nitf}</inlineXML></contentSet>"))
        assert (article.headline, article.body) == ("Head", "One Acme day.\n\nTwo.")

    def test_header_is_not_the_body(self):
        assert parse_xhtml_article("<header><h1>Kopf</h1><p>Von Jo</p></header><p>Text.</p>").body == "Text."

    def test_single_item_without_a_message_around_it(self):
        assert parse_item(build_news_item("")).guid == "urn:x:1"

    def test_description_is_chosen_by_its_role(self):
        descriptions = (
            '<description role="drol:modelAge">42</description><description>Ohne Rolle</description>'
            '<description role="drol:caption">Richtig</description>'
        )
        assert parse_item(build_photo_xml("p", caption="", content_meta=descriptions)).caption == "Richtig"
        only_other = '<description role="drol:modelAge">42</description>'
        assert parse_item(build_photo_xml("p", caption="", content_meta=only_other)).caption == ""

    def test_unreadable_embargo_is_indefinite(self):
        assert parse_item(build_article_xml("a", embargo="morgen früh")).embargo == UNTIL_FURTHER_NOTICE

    def test_retraction_sent_twice_is_the_same_item(self):
        retraction = build_news_item("", "picture", meta='<pubStatus qcode="stat:canceled"/>')
        message = b"<newsMessage><itemSet>" + retraction * 2 + b"</itemSet></newsMessage>"
        first, second = parse_items(message)
        assert first == second == parse_item(retraction)
        assert first.status is Status.CANCELED and not first.notice_only

    def test_one_bad_article_does_not_end_the_import(self):
        parse_result = read_message(
            merge_messages(build_article_xml("a"), build_article_xml("b", version="x"), build_article_xml("c")), "file"
        )
        assert [item.guid for item in parse_result.items] == ["a", "c"]
        assert [str(failure) for failure in parse_result.failures] == [
            "file: item 2: the version is not a whole number"
        ]

    def test_resent_photo_has_the_same_content_hash(self):
        assert (
            parse_item(build_photo_zip("p")).content_hash
            == parse_item(build_photo_zip("p", href="PICTURE.JPG")).content_hash
        )
        assert parse_item(build_photo_zip("p")).content_hash != parse_item(build_photo_zip("p", seed=1)).content_hash


@pytest.mark.parametrize(
    "reencode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda text: text.replace("><", ">\r\n  <").encode(),
        lambda text: ("\n\n" + text).encode(),
        lambda text: unicodedata.normalize("NFD", text).encode(),
        lambda text: text.replace("neue Fähre", "neue\xa0Fäh\xad<!-- c -->re").encode(),
        lambda text: text.replace("<newsMessage", "<!DOCTYPE newsMessage><newsMessage").encode(),
    ],
)
def test_encoding_and_white_space_do_not_change_the_item(reencode):
    assert parse_item(reencode(build_article_xml("a").decode())) == parse_item(build_article_xml("a"))


def test_body_keeps_tail_text_and_omits_embeds():
    article = parse_xhtml_article(
        '<section class="main x"><p class="teaser">Vorweg.</p><p>Ein <b>fettes</b> Wort<br/>und mehr.</p>'
        '<dnl-image ref="urn:x:p" caption="Bild"/>Lose.<dnl-youtubeembed src="x">Video</dnl-youtubeembed>'
        "<table><tr><td>1.</td><td><p>SV Aue</p></td></tr><tr><td>2.</td><td>FC Tal</td></tr></table></section>"
    )
    assert article.body == "Ein fettes Wort\nund mehr.\n\nLose.\n\n1. SV Aue\n2. FC Tal"
    assert (article.teaser, article.links) == ("Vorweg.", ("urn:x:p",))


@pytest.mark.parametrize("text", ["Eins\nzwei.\n\nDrei.", "<![CDATA[<p>Eins zwei.</p><p>Drei.</p>]]>"])
def test_body_in_inline_data(text):
    assert (
        parse_item(build_news_item(f"<contentSet><inlineData>{text}</inlineData></contentSet>")).body
        == "Eins zwei.\n\nDrei."
    )


def test_only_links_to_photos_are_kept():
    links = (
        '<link rel="irel:seeAlso" href="https://example.org"/>'
        '<link rel="irel:seeAlso" residref="text"><itemClass qcode="ninat:text"/></link>'
        '<link rel="irel:derivedFrom" residref="old"><itemClass qcode="ninat:picture"/></link>'
        '<link rel="irel:associatedWith" residref="p"><itemClass qcode="ninat:picture"/></link>'
    )
    assert parse_item(build_article_xml("a", item_meta=links)).links == ("p",)


@pytest.mark.parametrize("build", [build_article_xml, build_photo_xml])
def test_nothing_non_public_is_kept(build):
    notes = (
        '<edNote pubconstraint="dpapconstraint:nonpublic">GEHEIM Nutzung</edNote>'
        '<edNote role="dpaednoterole:contacts">GEHEIM</edNote><edNote role="sttnote:private">GEHEIM</edNote>'
        '<edNote role="dpaednoterole:notepad"><section xmlns="http://www.w3.org/1999/xhtml">Offen'
        '<section class="np-nonpublic">GEHEIM</section>danach</section></edNote><!-- GEHEIM -->'
    )
    keyword = '<keyword pubconstraint="dpapconstraint:nonpublic">GEHEIM</keyword>'
    copy = b'<inlineData rendition="dpa7901rendition:nonpublic">GEHEIM</inlineData></contentSet>'
    item = parse_item(build("x", item_meta=notes, content_meta=keyword).replace(b"</contentSet>", copy))
    assert "GEHEIM" not in repr(item) + getattr(item, "newsml", "")
    assert item.kind == "article" or "Offendanach" in item.newsml


def test_advisory_to_editors_has_no_text():
    advisory = parse_item(build_article_xml("a", body="(Diese Informationen sind nicht zur Veröffentlichung bestimmt)"))
    assert (advisory.guid, advisory.headline, advisory.body) == ("a", "", "")
    notes = "Text.\n\n* * * *\n\nDie folgenden Informationen sind nicht zur Veröffentlichung bestimmt\n\nTel. 123"
    assert parse_item(build_article_xml("a", body=notes)).body == "Text."


@pytest.mark.parametrize(
    ("pub_status", "status"),
    [
        (None, "usable"),
        ("withheld", "withheld"),
        ("canceled", "canceled"),
        ("Cancelled", "canceled"),
        ("x", "withheld"),
    ],
)
def test_pub_status_is_parsed(pub_status, status):
    assert parse_item(build_article_xml("a", status=pub_status)).status == status


def test_withdrawal_without_item_class_applies_to_article_and_photo():
    status = '<pubStatus uri="http://cv.iptc.org/newscodes/pubstatusg2/canceled"/>'
    assert [(item.kind, item.status) for item in parse_items(build_news_item("", kind=None, meta=status))] == [
        ("article", "canceled"),
        ("photo", "canceled"),
    ]


def test_missing_guid_is_derived_from_the_content():
    first, second = (parse_item(build_article_xml(None, headline=headline)) for headline in "AB")
    assert first.guid == parse_item(build_article_xml(None, headline="A")).guid != second.guid


def test_kinds_that_need_no_caption_are_skipped():
    items = build_news_item("", "audio") + build_news_item("", "video") + b"<planningItem/><conceptItem/>"
    parse_result = read_message(b"<newsMessage><itemSet>" + items + b"</itemSet></newsMessage>", "file")
    assert (parse_result.items, parse_result.failures) == ((), ())
    assert parse_result.skipped_kinds == ("audio", "video", "planning", "concept")


def test_other_xml_is_rejected():
    assert parse_single_failure(b"<rss><channel/></rss>").code == "unknown_format"


def test_reuters_place_comes_from_the_subject_and_not_the_desk():
    places = (
        '<located type="cptType:5"><name>Deskville</name><facet qcode="geoProp:8"/></located>'
        '<subject type="cptType:5"><name>NEW HARBOR</name><facet qcode="geoProp:8"/>'
        '<broader><name>Canada</name><facet qcode="geoProp:5"/></broader></subject>'
    )
    assert parse_item(build_photo_xml("p", city="", content_meta=places)).place == Place("New Harbor", "", "Canada")


def build_package(*groups):
    def build_reference(name):
        if name.startswith("G"):
            return f'<groupRef idref="{name}"/>'
        return (
            f'<itemRef residref="{name}"><itemClass qcode="icls:{"text" if name[0] == "a" else "picture"}"/></itemRef>'
        )

    group_elements = "".join(
        f'<group id="G{n}" role="g:{role}">{"".join(map(build_reference, members.split()))}</group>'
        for n, (role, members) in enumerate(groups)
    )
    return f'<packageItem guid="k"><groupSet>{group_elements}</groupSet></packageItem>'.encode()


@pytest.mark.parametrize(
    ("groups", "ties"),
    [
        ([("root", "G1 G2"), ("Main", "a1 p1"), ("sidebar", "a2 p2")], {("p1", "a1"), ("p2", "a2")}),
        ([("main", "a1 G1"), ("sidebar", "a2 G2"), ("pictures", "p1")], {("p1", "a2")}),
        ([("root", "G1 G2 G3"), ("main", "a1"), ("sidebar", "a2"), ("pictures", "p1")], {("p1", "a1")}),
        ([("main", "a1 a2 p1")], set()),
        ([("loop", "G1 p1"), ("loop", "G0")], set()),
    ],
)
def test_package_ties_each_photo_to_the_nearest_article(groups, ties):
    assert set(parse_item(build_package(*groups)).ties) == ties


@pytest.mark.parametrize(
    "data", [build_article_xml("a", embargo="?"), build_photo_xml("p"), build_package_xml("k", "a", ["p"])]
)
def test_items_round_trip_as_json(data):
    adapter = TypeAdapter(Item)
    assert adapter.validate_json(adapter.dump_json(parse_item(data))) == parse_item(data)


def test_inspect_shows_public_text_only():
    item_fields = inspect_item(parse_item(build_photo_zip("p", persons=["Mara Lindqvist"])), NOW)
    assert (item_fields["kind"], item_fields["persons"], item_fields["place"]["city"]) == (
        "photo",
        ["Mara Lindqvist"],
        "Kiel",
    )
    assert not item_fields.keys() & {"rendition", "newsml"}
    for restriction in ({"status": "canceled"}, {"status": "withheld"}, {"embargo": "2026-03-13T05:00:00Z"}):
        for build in (build_article_xml, build_photo_xml):
            assert "Fähre" not in str(inspect_item(parse_item(build("x", **restriction)), NOW))
    assert "Fähre" in inspect_item(parse_item(build_article_xml("a", embargo="2026-03-12T05:00:00Z")), NOW)["body"]
