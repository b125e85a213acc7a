"""Chooses the preposition and article for a German location name."""

import re

from bildtext.schema.sourced_text import SourcedText

STATES = tuple(
    """Baden-Württemberg Bayern Berlin Brandenburg Bremen Hamburg Hessen Mecklenburg-Vorpommern Niedersachsen
    Nordrhein-Westfalen Rheinland-Pfalz Saarland Sachsen-Anhalt Sachsen Schleswig-Holstein Thüringen""".split()  # noqa: SIM905
)
"""The German federal states."""

_NAMES_BY_PREPOSITION = {
    "in der": """Türkei Schweiz Ukraine Slowakei Mongolei Elfenbeinküste Antarktis Arktis Sahara Westsahara Karibik
        Pfalz Oberpfalz Eifel Rhön Lausitz Uckermark Prignitz Altmark Steiermark Toskana Lombardei Bretagne Normandie
        Provence Algarve Nordsee Ostsee Adria Ägäis Vatikanstadt Sowjetunion DDR""",
    "im": """Iran Irak Libanon Jemen Sudan Südsudan Tschad Kongo Kosovo Oman Senegal Niger Vatikan Saarland Harz Allgäu
        Taunus Hunsrück Schwarzwald Spreewald Odenwald Westerwald Sachsenwald Spessart Sauerland Siegerland Münsterland
        Emsland Vogtland Wendland Rheinland Havelland Burgenland Baskenland Westjordanland Ruhrgebiet Ahrtal Breisgau
        Chiemgau Rheingau Elsass Tessin Wallis Engadin Donbass Kaukasus Himalaya Gazastreifen Gaza-Streifen Mittelmeer
        Atlantik Pazifik Ärmelkanal Wattenmeer Weltall Weltraum All""",
    "in den": "USA VAE Alpen Anden Pyrenäen Dolomiten Karpaten",
    "auf": """Sylt Rügen Usedom Föhr Amrum Fehmarn Helgoland Hiddensee Poel Pellworm Hooge Norderney Borkum Juist
        Langeoog Spiekeroog Wangerooge Baltrum Bornholm Gotland Öland Texel Mallorca Menorca Ibiza Formentera Teneriffa
        Lanzarote Fuerteventura Gran_Canaria La_Palma La_Gomera El_Hierro Madeira Sizilien Sardinien Korsika Elba Capri
        Ischia Lampedusa Kreta Rhodos Korfu Kos Lesbos Samos Chios Santorin Santorini Mykonos Zypern Malta Spitzbergen
        Bali Java Sumatra Borneo Lombok Hawaii Maui Tahiti Guam Okinawa Mauritius Sansibar Madagaskar Barbados""",
    "auf der": "Krim Zugspitze Mainau Reichenau",
    "auf dem": "Brocken Feldberg Fichtelberg Darß Balkan Sinai Nürburgring Hockenheimring Mond Mars",
    "auf den": """Philippinen Malediven Seychellen Bahamas Kanaren Balearen Azoren Komoren Kapverden Salomonen Lofoten
        Golanhöhen""",
    "am": "Bodensee Chiemsee Ammersee Königssee Gardasee Nordpol Südpol",
}
_PREPOSITIONS = {
    name.replace("_", " "): preposition
    for preposition, names in _NAMES_BY_PREPOSITION.items()
    for name in names.split()
}
_PREPOSITIONS_BY_PATTERN = (
    (re.compile(r"(?:Landkreis|Kreis|Bezirk|Kanton|Bundesstaat|Nationalpark) .+|\S+(?:[Kk]reis|gebirge)"), "im"),
    (re.compile(r"(?:Region|Provinz|Republik) .+"), "in der"),
    (re.compile(r"(?:Insel|Halbinsel|Hallig) .+|\S+[Ii]nsel"), "auf der"),
    (re.compile(r"\S+[Ii]nseln"), "auf den"),
)
_AREA_WITHOUT_ARTICLE = re.compile(rf"{'|'.join(STATES)}|\w+ien|\w*[Tt]irol")
"""Applies to the names that `_PREPOSITIONS` lacks."""
# An adjective or a common noun in the name would have to be inflected, or would need an article.
_NEEDS_INFLECTION = re.compile(
    r"^(?:Am|An|Auf|Im|In|Bei|Der|Die|Das)\s|^\w+(?:ische[rs]?|igte[rs]?)\s|^(?:Hohe|Rote|Tote|Schwarze)[rs]?\s"
    r"|\s(?:See|Meer|Wald|Alb|Heide|Land|Inseln?|Gebiete?|Ozean|Bucht|Station|Republik)$"
    r"|^(?:Flughafen|Schloss|Burg|Golf|International)\b|\d"
)


def build_location_phrase(name: SourcedText, place_field: str) -> SourcedText | None:
    """Return `name` with its preposition and article, such as "in der Türkei"; None if the grammar is unknown.

    `place_field` is the field of `Place` that holds the name: "city", "area" or "country".
    """
    text = name.text
    if text == "Niederlande":
        return "in den " + name + "n"
    if preposition := _PREPOSITIONS.get(text) or next(
        (candidate for pattern, candidate in _PREPOSITIONS_BY_PATTERN if pattern.fullmatch(text)), None
    ):
        return f"{preposition} " + name
    if _NEEDS_INFLECTION.search(text) or (place_field == "area" and not _AREA_WITHOUT_ARTICLE.fullmatch(text)):
        return None
    return "in " + name
