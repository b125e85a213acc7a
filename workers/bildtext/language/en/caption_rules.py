"""The English phrases and patterns for the caption rules."""

import re

from bildtext.language.caption_rules import (
    PersonPatterns,
    Phrases,
    SentencePatterns,
    build_alternation,
    compile_word_pattern,
    get_month_names,
    get_weekday_names,
)
from bildtext.schema.sourced_text import SourcedText

_MONTHS = " ".join(get_month_names("en"))
_WEEKDAYS = " ".join(get_weekday_names("en"))
_MONTH = build_alternation(" ".join(f"{month[:3]}(?:{month[3:]}|t?\\.?)" for month in _MONTHS.split()))
_WITH_ARTICLE = re.compile(
    r"United .+|.*\b(?:Republic|Islands|Territories|Emirates|Strip|Sea|Ocean|Alps)\b.*|U\.?[SK]\.?(?:A\.?)?|UAE"
    r"|Netherlands|Philippines|Bahamas|Maldives|Seychelles|Gambia|Vatican|West Bank|Arctic|Antarctic"
)
_IMAGE_NOUN = "(?:image|photo|photograph|picture|portrait|painting|mural|projection)s?"
_SURFACE = "(?:poster|billboard|screen|monitor|banner|placard)s?"
_IN_BACKGROUND = r"(?:behind|in the background|at (?:the )?(?:rear|back)|on the wall)"
_ISLANDS = re.compile(r"Sylt|Rügen|Lesbos|Rhodes|Lampedusa|Maui|Oahu|Guam|.+ Island")


def build_location_phrase(name: SourcedText, place_field: str) -> SourcedText:
    """Return `name` after "in", "in the" or "on". English does not depend on `place_field`."""
    if _ISLANDS.fullmatch(name.text) and name.text != "Rhode Island":
        return "on " + name
    return ("in the " if _WITH_ARTICLE.fullmatch(name.text) else "in ") + name


PHRASES = Phrases(
    conjunction=" and ",
    pictured="Pictured: ",
    also_pictured="Also pictured: ",
    credit="Photo: ",
    archive="File photo",
    archive_of_year="File photo from ",
    illustration="Illustration",
    at_game="during the match ",
    versus=" vs ",
    against="against ",
    taken=", photographed ",
    taken_sentence="The photo was taken ",
    seen="is seen",
    location="Location: ",
    date="{day} {month_name} {year}",
)
PERSON_PATTERNS = PersonPatterns(
    civilian=compile_word_pattern(
        """m[ae]n wom[ae]n persons? someone lady guy couple family mother father parents? patients? passer-?by
            pedestrian residents? neighbou?rs? defendants? suspects? witness victims? relatives? inmates? prisoners?
            refugees? migrants? customers? clients? tourist workers? employees? teachers? nurses? doctors? drivers?
            priest pastor farmers? volunteers? vendors? owner cyclist protester demonstrator visitor fan player coach
            attorney (?:two|three|four)_people"""
    ),
    child=compile_word_pattern(
        "child(?:ren)? kids? boys? girls? bab(?:y|ies) toddlers? teen(?:ager)?s? pupils? students? youths?"
    ),
    uniformed=compile_word_pattern(
        """police(?:m[ae]n|wom[ae]n)? officers? deput(?:y|ies) troopers? soldiers? troops firefighters? firem[ae]n
            paramedics? (?:rescue|emergency)_workers? rescuers? investigators? guards? judges?"""
    ),
    crowd=compile_word_pattern(
        """people crowds? protesters demonstrators fans spectators visitors audience marchers supporters
            participants mourners tourists activists"""
    ),
    escorted=re.compile(r"\b(?:escorts?|leads?|detains?|arrests?|carr(?:y|ies)|questions?) (?:an?|the|two) "),
    collective_noun=compile_word_pattern("crowd audience"),
    individual_determiner=compile_word_pattern("an? two three four"),
    office=re.compile(
        r"\b(?:minister|chancellor|governor|gov|senator|sen|rep|mayor|council\w+|congress\w+|judge|sheriff|king|queen"
        r"|pope|police|district attorney|U\.?S\.? president)\b",
        re.IGNORECASE,
    ),
    institution=compile_word_pattern(
        """school academy kindergarten daycare clinic hospital pharmacy (?:nursing|care)_home church mosque
            synagogue hotel motel restaurant bar club store shop company shelter"""
    ),
    public_body=re.compile(
        r"police|court|sheriff|fire dep|jail|ministry|department|government|parliament|congress|senate|council|army"
        r"|navy|city hall|capitol|\b(?:EU|UN|Nato|FBI)\b",
        re.IGNORECASE,
    ),
    likeness=re.compile(
        r"\b(?:mask|poster|placard|sign|banner|photo|photograph|picture|image|portrait|painting|drawing|mural|statue"
        r"|bust|figure|puppet|cutout|shirt|mailer|flyer|face|name|video|screen|effig(?:y|ie))s?\s"
        r"(?:of|with|showing|shows|depicting|bearing|featuring|for|reading)\s|\b(?:dressed|disguised) as\s",
        re.IGNORECASE,
    ),
    depicted=re.compile(
        rf"\bon (?:(?:an?|the) )?(?:[\w-]+ ){{0,2}}{_SURFACE}\b|\b(?:via|by) video"
        rf"|\b[io]n an? (?!file|undated|handout)(?:\w+ )?{_IMAGE_NOUN}\b(?! (?:released|provided|taken|op))"
        rf"|\b(?:{_IMAGE_NOUN}|{_SURFACE}) {_IN_BACKGROUND}[^,]{{0,40}} "
        r"(?:shows?|depicts?|displays?|features?|(?:is )?of)\b"
        rf"|\b{_IN_BACKGROUND}[^,]{{0,20}},? (?:is )?an? (?:\w+ )?(?:{_IMAGE_NOUN}|{_SURFACE})\b"
        rf"|\b(?:background|framed|projected) {_IMAGE_NOUN}\b|\bin the {_IMAGE_NOUN} {_IN_BACKGROUND}",
        re.IGNORECASE,
    ),
    clause_boundary=re.compile(r" (?:while|as(?! (?:s?he|they|seen)\b)) |; "),
    absent=re.compile(r",?\s\(?(?:not (?:pictured|seen|shown)|unseen|is absent)"),
    owner=re.compile(
        r"\b(?i:daughter|son|wife|husband|widow|mother|father|parent|brother|sister|family|friend|supporter|opponent"
        r"|fan|lawyer|attorney|spokes\w+|victim|home|house|office|car|grave|coffin)s?\s(?:of|for)\s"
        r"(?:(?!and\b)[\w.'’/-]+\s){0,4}$"
    ),
    non_person=re.compile(
        r"\b(?:an?|the|as|named|St\.|ship|USS|tanker|ferry|storm|hurricane|typhoon|dog|cat|horse|mascot)\s$",
        re.IGNORECASE,
    ),
    shows=re.compile(r"\b(?i:photo|picture|image)\b[^,:]{0,60}\bshows\s|^Pictured:?\s(?:is\s|are\s)?"),
    row_separator=re.compile(r"(?:,|\b(?:and|beside|next to|with))\s"),
    female=compile_word_pattern("woman lady"),
    male=compile_word_pattern("man guy"),
    pronoun=compile_word_pattern("he she him his her himself herself"),
    profession=compile_word_pattern(
        "actor actress singer musician author writer artist painter composer rapper comedian scientist designer"
    ),
)
SENTENCE_PATTERNS = SentencePatterns(
    visual=re.compile(r"\b(?:seen|pictured|shown|photographed|photo|picture|view)\b", re.IGNORECASE),
    descriptive_verb=re.compile(
        "speaks|talks|stands|sits|holds|poses|answers|addresses|waves|tours|listens|celebrates"
    ),
    reporting_verb=compile_word_pattern(
        "will would can could should must may might wants? plans? hopes? faces died dies"
    ),
    posture_verb=compile_word_pattern("stands sits"),
    empty_verb=re.compile(r" (?:stands|sits|(?:is|are|can be) (?:seen|shown|pictured|standing))\.$"),
    news=re.compile(
        r"\b(?:percent|[Aa]ccording to|million|billion|next year|reportedly)\b|^[“\"]"
        r"|^(?:An? |The )?(?i:spotlight on|overview of all|look back|guide to|tips|everything|what to know)\b"
    ),
    opinion=re.compile(r"^(?!.*\b(?:said|says|according|argue|urge)).*\b(?:should|must|ought to)\b"),
    continuation=re.compile(r"(?:Behind|Beside|Next to|With) (?:him|her|them)\b|(?:At|On the|To the) (?:left|right)\b"),
    attribution=re.compile(r"(?:That is|That's|This is) according to\b"),
    game=re.compile(r"(?!)"),
    off_pitch=compile_word_pattern("training (?:press|news)_conference"),
    time_phrase=re.compile(r"(?!)"),
    occasion=re.compile(r"\b(?:at|during|after|before)(?:\s[\w-]+){1,4}$"),
    locative_preposition=re.compile(r"\b(?:in|near|outside|off|on)\s$", re.IGNORECASE),
    clause=re.compile(r",\s(?:who|which|where|while|whose|including)\s"),
    adjunct=re.compile(r"\s(?:during|ahead of|as part of|on the sidelines of)\s"),
    day=re.compile(
        rf"\b(?=(?:\d{{1,2}}\s)?(?P<month>{_MONTH})[\s\d])(?:{_MONTH}\s?)?(?P<day>\d{{1,2}})(?:st|nd|rd|th)?"
        rf"(?:\s{_MONTH})?,?\s(?P<year>(?:18|19|20)\d\d)\b"
    ),
    other_day=re.compile(r"\b(?:until|since|for|born|died|dated|elections?(?: on)?|(?<!photo )from)\s$"),
    year=re.compile(rf"\b(?:[Ii]n (?:this )?(?:{_MONTH},? )?|photo from )(?P<year>(?:18|19|20)\d\d)\b"),
    typo=re.compile(r"\b(?!had|that)([a-z]{2,}) \1\b"),
    weekday=re.compile(rf"\b[Oo]n (?P<weekday>{build_alternation(_WEEKDAYS)})\b"),
)
