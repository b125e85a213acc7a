import pytest

from context.context_articles import extract_people, format_title


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bundeskanzler Jan Okel reist nach Kiel.", "Bundeskanzler"),
        ("Der frühere Bundeskanzler Jan Okel reist nach Kiel.", "der frühere Bundeskanzler"),
        ("Ex-Minister Jan Okel reist nach Kiel.", "Ex-Minister"),
        ("Der SPD-Vorsitzende Jan Okel reist nach Kiel.", "der SPD-Vorsitzende"),
        ("Bayerns früherer Innenminister Jan Okel reist nach Kiel.", "Bayerns früherer Innenminister"),
        ("Der 54-jährige Schauspieler Jan Okel reist nach Kiel.", "Schauspieler"),
        ("Wirtschafts- und Klimaminister Jan Okel reist nach Kiel.", "Wirtschafts- und Klimaminister"),
        ("Der Berliner Senator Prof. Dr. Jan Okel reist nach Kiel.", "der Berliner Senator"),
        # Inflected, or true only with words that a caption cannot include.
        ("Die Gäste dankten dem früheren Präsidenten Jan Okel.", None),
        ("Der damalige Kanzler Jan Okel reiste nach Kiel.", None),
        ("Der selbsternannte Präsident Jan Okel reist nach Kiel.", None),
        ("Der frühere Kanzler und Parteichef Jan Okel reist nach Kiel.", None),
        ("Der frühere Werder Trainer Jan Okel reist nach Kiel.", None),
        ("Minister Okel muss gehen. Der frühere Minister Jan Okel reist nach Kiel.", "der frühere Minister"),
        ("Ihr Chef Jan Okel reist nach Kiel.", None),
    ],
)
def test_german_titles(text, expected):
    assert format_title(extract_people(text)["Jan Okel"]) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Der Anwalt Jan Okels schweigt. Okel ist verreist.",
        "Der Sohn der Ministerin, Jan Okel, lebt in Kiel.",
        "Jan Okel, Ministerin Ria Sand und viele Gäste kamen nach Kiel.",
        "Jan Okel traf Bundeskanzlerin Ria Sand.",
        "Der Sprecher von Jan Okel schweigt.",
        "Der Bruder von Jan Okel, Trainer in Ulm, schweigt.",
        "Jan Okel lebt in Kiel. Seine Frau, Ministerin Okel, arbeitet in Berlin.",
        "Es kamen der Bürgermeister, Jan Okel, Ria Sand und viele Gäste.",
    ],
)
def test_another_persons_role_is_never_assigned(text):
    assert extract_people(text)["Jan Okel"].role is None


@pytest.mark.parametrize(
    ("language", "text", "role"),
    [
        ("de", "Die Präsidentin des Landtags, Ria Sand, eröffnet die Sitzung.", "Präsidentin des Landtags"),
        ("de", "Ria Sand (SPD), Ministerin für Verkehr, eröffnet die Brücke.", "Ministerin für Verkehr"),
        ("en", "Ria Sand, director of the Harbor Museum, opened the show.", "director of the Harbor Museum"),
    ],
)
def test_roles_between_commas(language, text, role):
    entity = extract_people(text, language)["Ria Sand"]
    assert (entity.role.text, entity.role_after_name, entity.role_before_name) == (role, True, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("On Tuesday Mayor John Okel opened the bridge.", "Mayor"),
        ("The crowd cheered former Gov. John Okel.", "former Gov."),
        ("Ward 9 Councilman John Okel opened the bridge.", "Ward 9 Councilman"),
        ("Secretary of State John Okel opened the talks.", "Secretary of State"),
        ("Former senator and party chairman John Okel spoke.", None),
        ("The bridge was opened by then-Mayor John Okel.", None),
        ("At the press conference coach John Okel spoke.", None),
        ("Mayor Mary Sand met John Okel.", None),
    ],
)
def test_english_titles(text, expected):
    assert format_title(extract_people(text, "en")["John Okel"]) == expected


def test_a_party_belongs_to_the_name_before_it():
    people = extract_people("Jan Okel (54, SPD) und Ria Sand trafen Tim Roske vom FC Tal und Lea Brandt (Hamburg).")
    parties = {name: entity.party and entity.party.text for name, entity in people.items()}
    assert parties == {"Jan Okel": "SPD", "Ria Sand": None, "Tim Roske": None, "Lea Brandt": None}


"""Extraction of roles and parties."""
